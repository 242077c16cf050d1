"""A path as an editing program holds it: clips on a timeline, each moved by a few keyframes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from ..croppath import CropPath, Layout

TOLERANCE = 0.45  # source pixels by which a box between two keyframes may be off the path
_SHORTEST_HOLD = 0.2  # seconds; briefer stops are the steps of a slow move
_ON_ASPECT = 2.0  # source pixels by which even sizes may miss the target aspect
_JUMP = 0.25  # of the box's width, within one frame


@dataclass(frozen=True)
class Layer:
    """One pane of one clip. The tensors have a row for each keyframe; a lone row never moves."""

    frames: list[int]  # counted from the source's first frame
    scale: Tensor  # (K,) output pixels per source pixel
    offset: Tensor  # (K, 2) of the source's centre from the output's, in output pixels, y down
    trim: Tensor  # (K, 4) source pixels hidden at the left, top, right and bottom


@dataclass(frozen=True)
class Clip:
    shot: int
    start: int  # in source frames at the nominal rate
    stop: int
    layers: list[Layer]


def clips(path: CropPath, size: tuple[int, int]) -> list[Clip]:
    """A clip for each stretch without a cut, for an output of `size`."""
    first, rows = at_nominal_rate(path)
    result = []
    for start, stop in stretches(path, rows):
        here = rows[start:stop]
        stacked = path.layouts[here[0]] == Layout.STACK
        layers = [
            _layer(path, path.panes[here, pane], area, size, first + start)
            for pane, area in enumerate(pane_areas(size, bool(stacked)))
        ]
        result.append(Clip(int(path.shots[here[0]]), first + start, first + stop, layers))
    return result


def at_nominal_rate(path: CropPath) -> tuple[int, Tensor]:
    """Timelines have a constant rate: the first frame on one, and the row of `path` on each."""
    ticks = path.times * float(path.source.rate)
    first, last = (int((tick + 0.5).floor()) for tick in (ticks[0], ticks[-1]))
    wanted = torch.arange(first, last + 1, dtype=torch.float64) + 0.5
    return first, (torch.searchsorted(ticks, wanted) - 1).clamp(min=0)


def stretches(path: CropPath, rows: Tensor) -> Iterator[tuple[int, int]]:
    """Start and stop, within `rows`, of each run with no cut, jump or change of layout."""
    panes = path.panes[rows]
    jumps = panes.diff(dim=0).abs().amax((1, 2)) > _JUMP * panes[1:, 0, 2]
    breaks = jumps | (path.shots[rows].diff() != 0) | (path.layouts[rows].diff() != 0)
    return pairwise([0, *(breaks.nonzero()[:, 0] + 1).tolist(), len(rows)])


def simplify(values: Tensor, rate: float, to_pixels: Callable[[Tensor], Tensor]) -> list[int]:
    """The few rows of (T, N) `values` between which straight lines stay within the tolerance.

    Holds keep their two ends and nothing between. Moves are split where they stray most.
    """
    moves = (values.diff(dim=0) != 0).any(1).nonzero()[:, 0].tolist()
    if not moves:
        return [0]
    keys = {0, len(values) - 1}
    for before, last in pairwise([-1, *moves, len(values) - 1]):
        if last - before >= max(3, _SHORTEST_HOLD * rate):
            keys |= {before + 1, last}
    exact, spans = to_pixels(values), list(pairwise(sorted(keys)))
    while spans:
        first, last = spans.pop()
        shares = torch.linspace(0, 1, last - first + 1, dtype=values.dtype)[:, None]
        line = to_pixels(values[first].lerp(values[last], shares))
        error, worst = (line - exact[first : last + 1]).abs().amax(1).max(0)
        if error > TOLERANCE:
            keys.add(split := first + int(worst))
            spans += [(first, split), (split, last)]
    return sorted(keys)


def pane_areas(size: tuple[int, int], stacked: bool) -> Tensor:
    """(1 or 2, 4) x, y, w, h: the output, or its halves along the longer side."""
    width, height = size
    if not stacked:
        areas = [[0.0, 0, width, height]]
    elif height >= width:
        areas = [[0, y, width, height / 2] for y in (0, height / 2)]
    else:
        areas = [[x, 0, width / 2, height] for x in (0, width / 2)]
    return torch.tensor(areas, dtype=torch.float64)


def magnification(boxes: Tensor, area: Tensor) -> Tensor:
    """(T,) scales that fit boxes inside `area`, or fill it where they have its aspect."""
    ratios = area[2:] / boxes[:, 2:]
    fit, fill = ratios.amin(1), ratios.amax(1)
    overflow = (boxes[:, 2:] - area[2:] / fill[:, None]).amax(1)
    return torch.where(overflow <= _ON_ASPECT, fill, fit)


def single_boxes(path: CropPath) -> Tensor:
    """(T, 4) for formats that hold one box a frame: a stack becomes the box around its panes."""
    corner = path.panes[..., :2].amin(1)
    return torch.cat([corner, (path.panes[..., :2] + path.panes[..., 2:]).amax(1) - corner], dim=1)


def _layer(path: CropPath, boxes: Tensor, area: Tensor, size: tuple[int, int], start: int) -> Layer:
    frame, output = (
        boxes.new_tensor([path.source.width, path.source.height]),
        boxes.new_tensor(size),
    )
    corner, extent = boxes.split(2, dim=1)
    scale = magnification(boxes, area)[:, None]
    offset = area[:2] + (area[2:] - output) / 2 + (frame / 2 - corner - extent / 2) * scale

    def in_view(values: Tensor) -> Tensor:
        """Left, top, right and bottom of the output, in source pixels."""
        scale, offset = values[:, :1], values[:, 1:3]
        return torch.cat([frame / 2 + (side * output / 2 - offset) / scale for side in (-1, 1)], 1)

    # A side is trimmed only if picture from beyond the box would show there, so that an editor
    # can slide an ordinary crop without uncovering black.
    view = in_view(torch.cat([scale, offset], dim=1))
    margins = torch.cat([corner, frame - corner - extent], dim=1)
    spill = torch.cat([corner - view[:, :2], view[:, 2:] - corner - extent], dim=1)
    values = torch.cat([scale, offset, margins * (spill.minimum(margins) > 0.1).any(0)], dim=1)
    keys = simplify(
        values, float(path.source.rate), lambda rows: torch.cat([in_view(rows), rows[:, 3:]], dim=1)
    )
    return Layer(
        [start + key for key in keys], values[keys, 0], values[keys, 1:3], values[keys, 3:]
    )
