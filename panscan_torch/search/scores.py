"""What each window is worth in a frame, from integral images (Eqs. 5 and 8)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..cues.faces import prominence
from .style import Style
from .windows import Axis, Windows

_NESTED = (0.9, 0.7, 0.5, 0.3, 0.12)  # lengths of the inner boxes that reward a centred subject
_EYE_LINE = 0.38  # where a subject belongs in the window, from the top
_HEAD = (0.7, 0.7, 0.9, 0.6)  # the head's reach left, right, up and down, in sizes of its face


def integral_image(maps: Tensor) -> Tensor:
    """(..., h + 1, w + 1) sums of (..., h, w) maps above and left of each corner."""
    return F.pad(maps.cumsum(-1).cumsum(-2), (1, 0, 1, 0))


def span_weights(low: Tensor, high: Tensor, cells: int) -> Tensor:
    """(..., cells + 1) weights on an integral image that give the sum from `low` to `high`.

    The ends are in cells and may be fractional, where the integral is interpolated.
    """
    corners = torch.arange(cells + 1, device=low.device)

    def at(place: Tensor) -> Tensor:
        return (1 - (place.clamp(0, cells)[..., None] - corners).abs()).clamp(min=0)

    return at(high) - at(low)


def box_sums(integral: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Eq. 5 for every window: (T, S, Y, X) from span weights (S, Y, h + 1) and (S, X, w + 1)."""
    if rows.shape[1] > columns.shape[1]:
        return box_sums(integral.mT, columns, rows).mT
    bands = torch.einsum("syh,thw->tsyw", rows, integral)
    return torch.einsum("tsyw,sxw->tsyx", bands, columns)


class WindowScorer:
    """Scores a grid of windows on relevance maps of a given (h, w)."""

    def __init__(
        self, windows: Windows, style: Style, grid: tuple[int, int], device: torch.device
    ) -> None:
        self._style = style
        self._penalties = windows.standing_penalties(style).to(device)
        self._spans, self._middles, self._edges = [], [], []
        for axis, cells, focus in (
            (windows.rows, grid[0], _EYE_LINE),
            (windows.columns, grid[1], 0.5),
        ):
            low, high = ((edge - axis.origin) / axis.extent for edge in (axis.low, axis.high))
            self._edges.append((low.float().to(device), high.float().to(device)))
            self._spans.append(span_weights(low * cells, high * cells, cells).float().to(device))
            self._middles.append(_middle_weights(axis, cells, focus).float().to(device))
        share = windows.boxes[..., 2:].prod(-1) / (windows.picture.w * windows.picture.h)
        self._area = (share * grid[0] * grid[1]).float().to(device)

    def __call__(self, relevance: Tensor, faces: Tensor) -> tuple[Tensor, Tensor]:
        """Scores per second, and the share of the relevance kept; both (T, S, Y, X).

        `faces` is (T, F, 5): centre x, y and width, height as shares of the picture, confidence.
        """
        style = self._style
        integral = integral_image(relevance)
        inside = box_sums(integral, *self._spans)
        kept = inside / integral[:, -1, -1].clamp(min=1e-12).view(-1, 1, 1, 1)
        scores = inside / self._area if style.mean_relevance else kept
        if style.centring:
            total = integral[:, -1:, -1:].clamp(min=1e-12)
            scores = scores.lerp(box_sums(integral / total, *self._middles), style.centring)
        if style.slicing:
            scores = scores - style.slicing * self._sliced(faces)
        return scores - self._penalties, kept

    def _sliced(self, faces: Tensor) -> Tensor:
        """How badly each window's edges cut through heads: 1 for one head cut in half."""
        x, y, w, h, _ = faces[..., None, None].unbind(2)
        left, right, up, down = _HEAD
        heads = (y - up * h, y + down * h), (x - left * w, x + right * w)
        shown = []
        for (low, high), (first, last) in zip(self._edges, heads, strict=True):
            first, last = first.clamp(min=0), last.clamp(max=1)
            overlap = (high.minimum(last) - low.maximum(first)).clamp(min=0)
            # A head larger than the window counts as whole when it fills the window.
            shown.append(overlap / (last - first).minimum(high - low).clamp(min=1e-6))
        share = (shown[0][..., None] * shown[1][..., None, :]).clamp(max=1)
        weight = (faces[..., 4] * prominence(faces))[..., None, None, None]
        return ((4 * share * (1 - share)).sqrt() * weight).sum(1).clamp(max=1.5)


def _middle_weights(axis: Axis, cells: int, focus: float) -> Tensor:
    """Span weights that peak at `focus` of each window.

    Their length is that of the smallest window, so that zooming out gains nothing from them.
    """
    scale = cells / axis.extent
    low, high = (axis.low - axis.origin) * scale, (axis.high - axis.origin) * scale
    if axis.count == 1:
        return span_weights(low, high, cells)
    peak = low.lerp(high, focus)
    lengths = torch.tensor(_NESTED).view(-1, 1, 1) * axis.side * scale
    first, last = peak - focus * lengths, peak + (1 - focus) * lengths
    # A window at the picture's edge frames whatever is beside that edge as well as it can be.
    first[:, :, 0], last[:, :, -1] = 0, cells
    return span_weights(first, last, cells).mean(0)
