"""From a box per step to a box per frame, with moves that ease in and out."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


def reach(radius: int) -> int:
    """How many steps each way can influence a frame's box."""
    return radius + 1 if radius else 0


def nearest_step(places: Tensor) -> Tensor:
    """`round` takes halves to the even step, which would depend on where the counting began."""
    return (places + 0.5).floor().long()


def as_eased(scores: Tensor, radius: int) -> Tensor:
    """Scores (T, ...) spread over time, since easing blunts a dash for a brief gain."""
    ends = radius // 2  # are left as they are, or a pan would slow down into a cut
    if not 0 < 2 * ends < len(scores):
        return scores
    spread = scores.clone()
    inner = spread[ends:-ends].zero_()
    for offset, weight in enumerate(_bell(ends).tolist()):
        inner.add_(scores[offset : offset + len(inner)], alpha=weight)
    return spread


def _bell(radius: int) -> Tensor:
    offsets = torch.arange(-radius, radius + 1, dtype=torch.float64)
    bell = torch.cos(offsets * math.pi / (2 * radius + 2)) ** 2
    return bell / bell.sum()


def ease(boxes: Tensor, places: Tensor, radius: int) -> Tensor:
    """Boxes (N, 4) at fractional step numbers `places`, from an uncut run of boxes (T, 4).

    Between the first and last step each result is a weighted mean of nearby boxes. So it meets
    every convex constraint that they all meet, and it is exactly their box where they agree.
    """
    if radius == 0:
        return boxes[nearest_step(places).clamp(0, len(boxes) - 1)]
    radius = max(min(radius, len(boxes) - 2), 0)  # a short run can be mirrored only so far
    nearest = nearest_step(places)
    fraction = (places - nearest)[:, None]
    spline = torch.cat(
        [(0.5 - fraction) ** 2 / 2, 0.75 - fraction**2, (0.5 + fraction) ** 2 / 2], 1
    )
    weights = spline @ F.pad(_bell(radius).to(places), (2, 2)).unfold(0, 2 * radius + 3, 1).flip(0)

    # Mirroring through the end points lets a pan run at full speed into and out of a cut.
    steps = nearest[:, None] + torch.arange(-radius - 1, radius + 2, device=places.device)
    inside = steps.clamp(0, len(boxes) - 1)
    mirrored = (2 * inside - steps).clamp(0, len(boxes) - 1)
    around = 2 * boxes[inside] - boxes[mirrored]
    own = around[:, radius + 1]
    return own + (weights[:, None] @ (around - own[:, None]))[:, 0]
