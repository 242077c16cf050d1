"""What a cue sees: some analysed frames, among the frames around them."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from .flow import HornSchunck

if TYPE_CHECKING:
    from ..model import Model

LUMA_SCALE, RGB_SCALE = 8, 6  # pixels to a cell of the cue maps
_FLOW_SPAN = 1 / 12  # seconds; long enough to bridge the repeated frames of cartoons
_FLOW = {True: HornSchunck(), False: HornSchunck(relative=True)}  # by `Recipe.published`


def flow_gap(rate: float, published: bool) -> int:
    """How many frames apart the two frames of the flow are."""
    return 1 if published else max(1, round(rate * _FLOW_SPAN))


def shrink(luma: Tensor, factor: int) -> Tensor:
    """Means of `factor` × `factor` blocks of (N, h, w) uint8 frames, in grey levels."""
    rows = luma.unflatten(1, (-1, factor)).sum(2, dtype=torch.int16)
    return F.avg_pool1d(rows.float(), factor) / factor


@dataclass(frozen=True)
class View:
    """K analysed frames among N consecutive ones. Indices and times are on the CPU."""

    model: "Model"
    rate: float  # frames a second
    rgb: Tensor  # (K, H, W, 3) uint8
    at: Tensor  # (K,) their indices among the N
    luma: Tensor  # (N, h, w) uint8
    times: Tensor  # (N,)
    shots: Tensor  # (N,)
    loudness: Tensor | None  # (N,) of the voice band; None without sound

    @property
    def grid(self) -> tuple[int, int]:
        return self.luma.shape[1] // LUMA_SCALE, self.luma.shape[2] // LUMA_SCALE

    def around(self, offsets: Tensor) -> Tensor:
        """(K, len(offsets)) indices relative to each analysed frame, kept inside its shot."""
        own = self.shots[self.at]
        first = torch.searchsorted(self.shots, own)
        last = torch.searchsorted(self.shots, own, right=True) - 1
        return (self.at[:, None] + offsets).clamp(first[:, None], last[:, None])

    def grey(self, indices: Tensor, factor: int) -> Tensor:
        """The frames at `indices`, shrunk, in [0, 1]: (*indices.shape, h, w)."""
        needed, place = indices.unique(return_inverse=True)
        frames = shrink(self.luma.index_select(0, needed.to(self.luma.device)), factor) / 255
        return frames[place.to(frames.device)]

    @cached_property
    def speed(self) -> Tensor:
        """(K, 1, h, w) magnitude of the flow, in cells a second."""
        published = self.model.recipe.published
        gap = flow_gap(self.rate, published)
        before, after = self.around(torch.tensor([-gap, gap])).unbind(1)
        other = torch.where(self.at - before >= after - self.at, before, after)
        pairs = self.grey(torch.stack([self.at, other], 1), LUMA_SCALE // 2)
        seconds = (self.times[other] - self.times[self.at]).abs().clamp(min=1e-3)
        distance = self.model.run(_flow_magnitude, pairs, published=published)
        return distance / seconds.to(distance).view(-1, 1, 1, 1)


def _flow_magnitude(pairs: Tensor, published: bool) -> Tensor:
    flow = _FLOW[published](*pairs.chunk(2, 1))
    return F.avg_pool2d(torch.hypot(*flow.chunk(2, 1)), 2) / 2
