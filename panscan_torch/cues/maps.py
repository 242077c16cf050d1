"""Operations on (K, C, h, w) maps that several cues share."""

import torch
import torch.nn.functional as F
from kornia.filters import gaussian_blur2d
from torch import Tensor


def contrast(maps: Tensor, floor: float) -> Tensor:
    """The logarithm of each value over its frame's mean, which suits a log-linear model."""
    mean = maps.mean((2, 3), keepdim=True)
    return ((maps + 0.2 * mean + floor) / (1.2 * mean + floor)).log()


def blurred(maps: Tensor) -> Tensor:
    return gaussian_blur2d(maps, (9, 9), (2.0, 2.0))


def shrink(luma: Tensor, factor: int) -> Tensor:
    """Means of `factor` × `factor` blocks of (N, h, w) uint8 frames, in grey levels."""
    rows = luma.unflatten(1, (-1, factor)).sum(2, dtype=torch.int16)
    return F.avg_pool1d(rows.float(), factor) / factor
