"""What each window is worth in a frame, from integral images (Eqs. 5 and 8)."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ..cues.faces import prominence
from .style import Style
from .windows import Axis, Windows

# Lengths and weights of nested boxes: mostly a margin for the subject, with a slight pull inwards.
_NESTED = {0.92: 0.3, 0.82: 0.3, 0.7: 0.2, 0.52: 0.08, 0.34: 0.07, 0.14: 0.05}
_EYE_LINE = 0.38  # where a subject belongs in the window, from the top
_GATHERED, _SCATTERED = 0.12, 0.32  # shares of the picture that the relevance is spread over
# Reach left, right, up and down from a face's centre, in sizes of the face.
_FACE, _HEAD = (0.42, 0.42, 0.42, 0.42), (0.62, 0.62, 0.9, 0.6)
_SMALLEST_FACE = 0.07  # of the picture; relevance is no sharper, and a distant face has a body
_SPOILED = 0.25  # share of a face whose loss spoils the rest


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
        self._style, self._grid = style, grid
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
        total = integral[:, -1:, -1:].clamp(min=1e-12)
        kept = inside / total[..., None]
        scores = inside / self._area if style.published else kept
        if style.centring:
            # Squaring leaves the main subject, which is what belongs in the middle.
            peaks = integral_image(relevance.square())
            peak_sum = peaks[:, -1:, -1:].clamp(min=1e-12)
            scores = scores.lerp(box_sums(peaks / peak_sum, *self._middles), style.centring)
            # With no subject in sight there is nothing to move for.
            spread = total**2 / peak_sum / math.prod(relevance.shape[1:])
            certainty = ((_SCATTERED - spread) / (_SCATTERED - _GATHERED)).clamp(0.04, 1)
            scores = scores * certainty[..., None]
        if style.slicing:
            scores = scores - self._face_penalties(faces, integral / total)
        return scores - self._penalties, kept

    def _face_penalties(self, faces: Tensor, integral: Tensor) -> Tensor:
        """The price of framing people badly, given the integral image of shares."""
        head = self._shown(faces, _HEAD)
        weight = (faces[..., 4] * prominence(faces))[..., None, None, None]
        unsightly = ((4 * head * (1 - head)).sqrt() * weight).sum(1).clamp(max=1.5)
        # Part of a face is worth nothing, or two half faces would beat a whole one.
        rows, columns = (
            span_weights(first * cells, last * cells, cells)
            for (first, last), cells in zip(_extents(faces, _HEAD), self._grid, strict=True)
        )
        worth = ((rows @ integral) * columns).sum(-1) * faces[..., 4]
        face = self._shown(faces, _FACE)
        spoiled = face * ((1 - face) / _SPOILED).clamp(max=1)
        worth = worth[..., None, None, None]
        # Only a face that dominates the picture claims the middle.
        placed = self._style.portrait * worth * self._placement(faces)
        return self._style.slicing * unsightly + (worth * (spoiled - placed)).sum(1)

    def _placement(self, faces: Tensor) -> Tensor:
        """(T, F, S, Y, X): 1 for a face where a portrait has it, falling to 0 at the edges."""
        places = []
        for (low, high), centre, focus in zip(
            self._edges, (faces[..., 1], faces[..., 0]), (_EYE_LINE, 0.5), strict=True
        ):
            side = high[0, 0] - low[0, 0]  # of the smallest window, so that zooming gains nothing
            away = (centre[..., None, None] - low.lerp(high, focus)) / (focus * side)
            # Along an axis with no freedom every window is as good.
            places.append((1 - away.square() * (low.shape[1] > 1)).clamp(min=0))
        return places[0][..., None] * places[1][..., None, :]

    def _shown(self, faces: Tensor, reach: tuple[float, ...]) -> Tensor:
        """(T, F, S, Y, X) share of each face's surroundings inside each window."""
        shares = []
        for (low, high), extent in zip(self._edges, _extents(faces, reach), strict=True):
            first, last = (each[..., None, None] for each in extent)
            overlap = (high.minimum(last) - low.maximum(first)).clamp(min=0)
            # A face larger than the window counts as whole when it fills the window.
            shares.append(overlap / (last - first).minimum(high - low).clamp(min=1e-6))
        return (shares[0][..., None] * shares[1][..., None, :]).clamp(max=1)


def _extents(faces: Tensor, reach: tuple[float, ...]) -> list[tuple[Tensor, Tensor]]:
    """From top to bottom, and from left to right, within the picture."""
    x, y, w, h, _ = faces.unbind(2)
    left, right, up, down = reach
    w, h = w.clamp(min=_SMALLEST_FACE), h.clamp(min=_SMALLEST_FACE)
    extents = (y - up * h, y + down * h), (x - left * w, x + right * w)
    return [(first.clamp(min=0), last.clamp(max=1)) for first, last in extents]


def _middle_weights(axis: Axis, cells: int, focus: float) -> Tensor:
    """Span weights that peak at `focus` of each window.

    Their length is that of the smallest window, so that zooming out gains nothing from them.
    """
    scale = cells / axis.extent
    low, high = (axis.low - axis.origin) * scale, (axis.high - axis.origin) * scale
    if axis.count == 1:
        return span_weights(low, high, cells)
    peak = low.lerp(high, focus)
    lengths = torch.tensor(list(_NESTED)).view(-1, 1, 1) * axis.side * scale
    first, last = peak - focus * lengths, peak + (1 - focus) * lengths
    # A window at the picture's edge frames whatever is beside that edge as well as it can be.
    first[:, :, 0], last[:, :, -1] = 0, cells
    shares = torch.tensor(list(_NESTED.values())).view(-1, 1, 1, 1)
    return (span_weights(first, last, cells) * shares).sum(0)
