"""Finding black bars that are burned into a picture.

Darkness alone proves nothing: a night scene, a fade and a title are dark too. A bar is flat black
in every sample, ends at a straight edge that the picture lights up, and has a twin opposite.
"""

import math
from collections.abc import Iterable

import numpy as np

from .geometry import Geometry

_LIT = 14  # of 255; compression noise in a bar stays below
_FLAT = 6  # a bar's usual level
_RINGING = 4  # pixels that an edge may be smeared over
_THIN = 0.025  # of the side: blanking, which needs no twin
_FEW = 4  # samples
_LINES = 160  # looked at along each edge


def find_picture(
    samples: Iterable[np.ndarray], geometry: Geometry, levels: np.ndarray
) -> tuple[int, int, int, int]:
    """x, y, w, h in even displayed pixels, from stored planes that `levels` maps to grey.

    It stops taking samples once one has shown that no bars are possible.
    """
    whole = 0, 0, geometry.width // 2 * 2, geometry.height // 2 * 2
    rows, columns = [], []
    for plane in map(geometry.upright, samples):
        rows.append(levels.take(_lines(plane, geometry.height), mode="clip"))
        columns.append(levels.take(_lines(plane.T, geometry.width), mode="clip"))
        across, down = _open_edges(rows), _open_edges(columns)
        if across == down == 2:
            return whole
        if across and down and len(rows) >= _FEW:  # at most a line of blanking is at stake
            break
    top, bottom = _span(np.stack(rows))
    left, right = _span(np.stack(columns))
    return left, top, right - left, bottom - top


def _lines(grey: np.ndarray, count: int) -> np.ndarray:
    """(count, _LINES): points along each displayed row."""
    height, width = grey.shape
    across = (np.arange(_LINES) * 2 + 1) * width // (2 * _LINES)
    return grey[:, across][(np.arange(count) * 2 + 1) * height // (2 * count)]


def _open_edges(samples: list[np.ndarray]) -> int:
    """How many of the two outermost lines some sample has shown not to be black."""
    return sum(any((lines[edge] > _FLAT).mean() > 0.3 for lines in samples) for edge in (0, -1))


def _span(lines: np.ndarray) -> tuple[int, int]:
    """Where the picture starts and stops along axis 1 of (samples, length, points)."""
    length = lines.shape[1]
    before, after = _bar(lines), _bar(lines[:, ::-1])
    if abs(before - after) > _RINGING + 0.25 * max(before, after):
        before, after = (bar if bar <= _THIN * length else 0 for bar in (before, after))
    if length - before - after < max(4, 0.2 * length):
        before = after = 0
    return 2 * math.ceil(before / 2), (length - after) // 2 * 2


def _bar(lines: np.ndarray) -> int:
    """The depth of the bar that starts at index 0, or 0."""
    lit = (lines > _LIT).mean(2).max(0)  # each line at its brightest
    # Against the best line, since bars on the other axis darken all of them.
    bright = np.flatnonzero(lit >= max(0.2, 0.6 * lit.max()))
    if not len(bright) or bright[0] < 2:
        return 0
    depth = int(bright[0])
    outside = max(1, depth - _RINGING)
    straight = lit[outside - 1] < 0.15  # a logo may reach the edge; a dim scene fades towards it
    flat = (lines[:, :outside] <= _FLAT).mean((1, 2)).min() > 0.85  # allows subtitles in the bar
    inside = lines[:, depth : depth + _RINGING].max(1)
    sharp = (inside > 2 * _LIT).mean(1).max() >= 0.4 * lit.max()
    if not (straight and flat and sharp):
        return 0
    # Where the edge fell between two lines, the first is half bar.
    brightness = lines[:, depth : depth + _RINGING].mean((0, 2))
    return depth + int(np.argmax(brightness >= 0.8 * brightness[-1]))
