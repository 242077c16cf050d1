"""The plan for one video at one aspect: what renderers, exporters and measures take."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from fractions import Fraction
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

FORMAT_VERSION = 1
_PER_FRAME = ("times", "shots", "panes", "layouts", "kept", "margin")


class Box(NamedTuple):
    """Top left corner and size, in pixels of the source as displayed."""

    x: float
    y: float
    w: float
    h: float


class Layout(IntEnum):
    CROP = 0  # one window, padded if it is off the target aspect
    STACK = 1  # two panes, each filling half of the output along its longer side
    WHOLE = 2  # the whole picture over the padding


@dataclass(frozen=True)
class Source:
    """A video as displayed: upright, with square pixels."""

    width: int
    height: int
    picture: Box  # the frame without burned-in black bars
    rate: Fraction  # nominal frames a second
    fingerprint: str = ""  # empty for tensors and streams
    timecode: str | None = field(default=None, compare=False)  # of the first frame


@dataclass(frozen=True, eq=False)
class CropPath:
    """Boxes for consecutive frames of a source. The tensors are on the CPU."""

    source: Source
    aspect: Fraction
    first_frame: int
    times: Tensor  # (T,) float64, seconds after the source's first frame
    shots: Tensor  # (T,) int64, counted from 0
    panes: Tensor  # (T, 2, 4) float64 x, y, w, h; the second repeats the first unless stacked
    layouts: Tensor  # (T,) int64 values of Layout
    kept: Tensor  # (T,) float32 share of the relevance shown; NaN where unknown
    margin: Tensor  # (T,) float32 lead in kept relevance over the best window elsewhere, or NaN
    version: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        if {len(getattr(self, name)) for name in _PER_FRAME} != {len(self.times)}:
            raise ValueError("a CropPath needs one entry per frame in each tensor")

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, frames: slice) -> Self:
        start, stop, _ = frames.indices(len(self))
        part: dict[str, Any] = {name: getattr(self, name)[start:stop] for name in _PER_FRAME}
        return replace(self, first_frame=self.first_frame + start, **part)

    @property
    def boxes(self) -> Tensor:
        """(T, 4) x, y, w, h of the first pane."""
        return self.panes[:, 0]

    @classmethod
    def from_boxes(
        cls, boxes: Tensor, source: Source, aspect: Fraction, times: Tensor | None = None
    ) -> Self:
        """A one-shot path from (T, 4) boxes, by default at the source's nominal rate."""
        count = len(boxes)
        if times is None:
            times = torch.arange(count, dtype=torch.float64) / float(source.rate)
        zeros, unknown = torch.zeros(count, dtype=torch.int64), torch.full((count,), torch.nan)
        panes = boxes.double()[:, None].repeat(1, 2, 1)
        return cls(source, aspect, 0, times, zeros, panes, zeros.clone(), unknown, unknown.clone())

    @classmethod
    def join(cls, pieces: Sequence[Self]) -> Self:
        """One path from consecutive pieces."""
        whole: dict[str, Any] = {
            name: torch.cat([getattr(each, name) for each in pieces]) for name in _PER_FRAME
        }
        return replace(pieces[0], **whole)


def largest_window(picture: Box, aspect: Fraction) -> tuple[int, int]:
    """The largest size of the target aspect inside `picture`, in even pixels as 4:2:0 needs."""

    def side(wanted: float, room: float) -> int:
        return max(2, min(2 * round(wanted / 2), 2 * int(room / 2)))

    return side(picture.h * aspect, picture.w), side(picture.w / aspect, picture.h)
