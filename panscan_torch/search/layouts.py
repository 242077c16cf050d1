"""Choosing a shot's layout when one window cannot hold it."""

from fractions import Fraction

import torch
from torch import Tensor

from ..croppath import Box, largest_window
from .windows import Windows

_SURE, _LEGIBLE = 0.5, 0.7  # confidence of a face, and of lettering
_MOST_OF_THE_SHOT = 0.6
_LINE_GAP = 2  # cells without lettering that a line of text may bridge
_SHORTEST_STACK = 1.0  # seconds
_HEADS_PER_PANE = 4.5  # face heights in a pane's height, where the picture allows
_HEADROOM = 1.15  # face heights above a face's centre
_MOST_ENLARGEMENT = 1.5  # of a pane, over the largest that holds only its own person


def text_width(text: Tensor) -> Tensor:
    """(K,) width of the longest line of lettering in (K, h, w) maps, as a share of the picture."""
    lettered = text > _LEGIBLE
    columns = torch.arange(text.shape[2], device=text.device)
    latest = torch.where(lettered, columns, -text.shape[2]).cummax(2).values
    previous = latest.roll(1, 2).where(columns > 0, -text.shape[2])
    line_start = (columns * (lettered & (columns - previous > _LINE_GAP + 1))).cummax(2).values
    return ((columns - line_start + 1) * lettered).amax((1, 2)) / text.shape[2]


def needs_whole(widths: Tensor, windows: Windows) -> bool:
    """Whether a line too wide for the window is on screen for much of the shot."""
    too_wide = widths * windows.picture.w > windows.fitting[0]
    # Subtitles come and go, and titles fade.
    return bool(too_wide.float().mean() >= _MOST_OF_THE_SHOT / 2)


def stacked_panes(
    faces: Tensor, seconds: float, windows: Windows, aspect: Fraction
) -> Tensor | None:
    """Panes (2, 4) for a shot of two people whom no window holds, from its faces (K, F, 5)."""
    picture = windows.picture
    if faces.shape[1] < 2 or seconds < _SHORTEST_STACK or aspect > 1:
        return None
    faces = faces.double() * torch.tensor([picture.w, picture.h, picture.w, picture.h, 1])
    sizes = faces[..., 3] * (faces[..., 4] > _SURE)
    # People in the background are smaller, and don't count.
    counts = sizes > 0.6 * sizes.amax(1, keepdim=True)
    pairs = faces[counts & (counts.sum(1, keepdim=True) == 2)].view(-1, 2, 5)
    if len(pairs) < _MOST_OF_THE_SHOT * len(faces):
        return None
    pairs = pairs.take_along_dim(pairs[..., :1].argsort(1), 1)
    x, y, w, h, _ = pairs.median(0).values.unbind(1)
    apart = float(x[1] - x[0])
    if apart + 1.2 * w.mean() <= windows.boxes[-1, 0, 0, 2]:
        return None

    # Neither pane passes the middle, where a split screen has its seam.
    middle = 2 * round(float(x.mean()) / 2)
    own_side = Box(0, 0, min(middle, picture.w - middle), picture.h)
    widest, tallest = largest_window(own_side, 2 * aspect)
    height = min(max(_HEADS_PER_PANE * float(h.mean()), tallest / _MOST_ENLARGEMENT), tallest)
    size = torch.tensor(largest_window(Box(0, 0, widest, height), 2 * aspect), dtype=torch.float64)
    corners = torch.stack([x, y], 1) - size * torch.tensor([0.5, 0.4])
    corners[:, 1] = corners[:, 1].minimum(y - _HEADROOM * h)
    first = torch.tensor([[0, 0], [middle, 0]])
    last = torch.tensor([[middle, picture.h], [picture.w, picture.h]]) - size
    corners = 2 * (corners.maximum(first).minimum(last) / 2).floor()
    # Panes stand still, so they suit only people who stay put.
    low, high = pairs[..., :2] - pairs[..., 2:4] / 2, pairs[..., :2] + pairs[..., 2:4] / 2
    slack = 0.1 * pairs[..., 2:4]
    if ((low + slack >= corners) & (high - slack <= corners + size)).all(2).float().mean() < 0.95:
        return None
    return torch.cat([corners + torch.tensor(picture[:2]), size.expand(2, 2)], 1)
