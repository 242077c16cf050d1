"""The windows that the search chooses among, and the price of moving between them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import torch
from torch import Tensor

from ..config.camera import CameraConfig
from ..croppath import Box, largest_window
from .moves import FORBIDDEN, Cut, Moves

CELLS_PER_WINDOW = 32
_MOST_CELLS = 160  # per axis, which bounds the work at extreme aspects
_MOST_POSITIONS = 3600  # on both axes together
CUT_STAY = 1.4  # seconds held after a cut inside a shot, and passed before one
CUT_GAP = 0.6  # windows; a nearer cut would look like a glitch


@dataclass(frozen=True)
class Axis:
    """The windows' extents along one axis, in pixels of the source."""

    origin: float  # where the picture starts
    extent: float  # and its length
    low: Tensor  # (S, N) float64, by size and position
    high: Tensor

    @classmethod
    def spanning(cls, origin: float, extent: float, sides: list[int], most: int) -> "Axis":
        room = 2 * int(extent / 2)
        travel = room - sides[0]
        # An even number of cells keeps the centre crop among the windows.
        cells = min(2 * math.ceil(CELLS_PER_WINDOW * travel / sides[0] / 2), most)
        centres = sides[0] / 2 + torch.linspace(0, travel, cells + 1, dtype=torch.float64)
        side = torch.tensor(sides, dtype=torch.float64)[:, None]
        # Even corners let a held crop of 4:2:0 video be taken without resampling.
        low = origin + (2 * ((centres - side / 2) / 2).round()).clamp(min=0).minimum(room - side)
        return cls(origin, extent, low, low + side)

    @property
    def count(self) -> int:
        return self.low.shape[1]

    @property
    def side(self) -> float:
        """The smallest window's length."""
        return float(self.high[0, 0] - self.low[0, 0])

    @property
    def travel(self) -> float:
        """How far the smallest window can go, in its own lengths."""
        return float(self.low[0, -1] - self.low[0, 0]) / self.side

    @property
    def cell(self) -> float:
        return self.travel / (self.count - 1) if self.count > 1 else 1.0


class Windows:
    """A grid (S, Y, X) of sizes, rows and columns inside a picture.

    The sizes are `scales` times the largest window of the target aspect that fits. Above 1 they
    grow until the picture stops them, and are then off the aspect and need padding.
    """

    def __init__(self, picture: Box, aspect: Fraction, scales: Sequence[float]) -> None:
        self.picture, self.scales = picture, scales
        width, height = self.fitting = largest_window(picture, aspect)

        def sides(side: int, extent: float) -> list[int]:
            return [max(2, 2 * int(min(side * scale, extent) / 2 + 1e-6)) for scale in scales]

        # A small window moves along both axes, and then gets coarser steps.
        most = _MOST_CELLS
        while True:
            self.rows = Axis.spanning(picture.y, picture.h, sides(height, picture.h), most)
            self.columns = Axis.spanning(picture.x, picture.w, sides(width, picture.w), most)
            if self.rows.count * self.columns.count <= _MOST_POSITIONS:
                break
            most -= 8
        self.shape = (len(scales), self.rows.count, self.columns.count)

    @cached_property
    def boxes(self) -> Tensor:
        """(S, Y, X, 4) x, y, w, h."""
        left, right = self.columns.low[:, None], self.columns.high[:, None]
        top, bottom = self.rows.low[:, :, None], self.rows.high[:, :, None]
        return torch.stack(torch.broadcast_tensors(left, top, right - left, bottom - top), -1)

    @property
    def main_axis(self) -> int:
        """The dimension of the grid along which the window can travel furthest."""
        return 1 if self.rows.travel > self.columns.travel else 2

    @property
    def hidden(self) -> float:
        """The share of the picture that the smallest window leaves out."""
        return 1 - self.rows.side * self.columns.side / (self.picture.w * self.picture.h)

    def confine(self, boxes: Tensor) -> Tensor:
        """Boxes (..., 4) moved back into the picture, which easing may overshoot beside a cut."""
        origin, extent = boxes.new_tensor(self.picture).split(2)
        size = boxes[..., 2:].minimum(extent)
        return torch.cat([boxes[..., :2].maximum(origin).minimum(origin + extent - size), size], -1)

    def standing_penalties(self, camera: CameraConfig) -> Tensor:
        """(S, Y, X) price of a second in each window: centre (Eq. 9) and aspect (Eq. 10)."""
        x, y, w, h = self.boxes.unbind(-1)
        picture = self.picture
        off_centre = (x + w / 2 - picture.x - picture.w / 2).abs() / self.columns.side
        off_centre += (y + h / 2 - picture.y - picture.h / 2).abs() / self.rows.side
        # As a ratio, so that bars above and below cost the same as bars at the sides.
        shape = w / h * self.fitting[1] / self.fitting[0]
        off_aspect = shape.maximum(1 / shape) - 1
        # Whoever asks for a tighter window wants it used.
        loose = (w / self.columns.side).minimum(h / self.rows.side).log() / 2
        return (camera.centre * off_centre + camera.aspect * (off_aspect + loose)).float()

    def moves(self, camera: CameraConfig, rate: float) -> Moves:
        """The transition (Eq. 6) and zoom (Eq. 11) penalties, at `rate` steps a second."""

        def pan(axis: Axis) -> tuple[float, ...]:
            reach = max(1, int(camera.max_speed / rate / axis.cell + 1e-6))
            distances = [cells * axis.cell for cells in range(min(reach + 1, axis.count))]
            return tuple(camera.transition * d + camera.haste * d * d * rate for d in distances)

        cut, scales = None, self.scales
        if not camera.published:
            main = (self.rows, self.columns)[self.main_axis - 1]
            price = FORBIDDEN if camera.cut is None else camera.cut
            stay = max(2, math.ceil(CUT_STAY * rate - 1e-6))
            cut = Cut(price, stay, math.ceil(CUT_GAP / main.cell), camera.layout)
            scales = [scale for scale in scales if scale <= 1] or [1]  # padding never breathes
        zoom = 0.0, camera.zoom * (scales[-1] / scales[0] - 1) / max(len(scales) - 1, 1)
        prices = zoom, pan(self.rows), pan(self.columns)
        moving = camera.moving / rate
        return Moves(prices, camera.start, moving, cut, self.main_axis, camera.turn, len(scales))
