"""Small drawings of a path on its frames, for the preview and the report."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from ..croppath import Box, CropPath, Layout
from ..export.keyframes import magnification, pane_areas

_OUTLINES = ("#ffd400", "#2fd6ff")  # of the first pane and the second
_HEAT = (255, 48, 32)
_DIMMED = 130  # of 255, outside the window


def with_window(
    frame: Image.Image, covers: Box, path: CropPath, row: int, relevance: np.ndarray | None = None
) -> Image.Image:
    """`frame`, which shows `covers` of the source, with the window and (h, w) uint8 relevance."""
    panes = _corners(frame, covers, _panes(path, row))
    shade = Image.new("L", frame.size, _DIMMED)
    for corners in panes:
        ImageDraw.Draw(shade).rectangle(corners, fill=0)
    drawn = frame.copy()
    drawn.paste((0, 0, 0), mask=shade)
    if relevance is not None:
        ((left, top, right, bottom),) = _corners(frame, covers, [path.source.picture])
        size = max(1, round(right - left)), max(1, round(bottom - top))
        heat = Image.fromarray(relevance // 2).resize(size, Image.Resampling.BILINEAR)
        drawn.paste(_HEAT, (round(left), round(top)), heat)
    for corners, colour in zip(panes, _OUTLINES, strict=False):
        ImageDraw.Draw(drawn).rectangle(corners, outline=colour, width=2)
    return drawn


def result(
    frame: Image.Image, covers: Box, path: CropPath, row: int, size: tuple[int, int]
) -> Image.Image:
    """What the output shows of `frame`, at `size`, with blurred picture as padding."""
    boxes = _panes(path, row)
    canvas = Image.new("RGB", size)
    areas = pane_areas(size, len(boxes) > 1)
    for pane, (corners, area) in enumerate(zip(_corners(frame, covers, boxes), areas, strict=True)):
        box = path.panes[row, pane : pane + 1]
        x, y, w, h = map(round, area.tolist())
        fitted = (box[0, 2:] * magnification(box, area)).minimum(area[2:]).round().clamp(min=1)
        width, height = fitted.long().tolist()
        part = frame.resize((width, height), Image.Resampling.BILINEAR, corners)
        if part.size != (w, h):
            blurred = part.resize((16, 16)).filter(ImageFilter.GaussianBlur(2))
            canvas.paste(blurred.point(lambda level: level * 0.6).resize((w, h)), (x, y))
        canvas.paste(part, (x + (w - width) // 2, y + (h - height) // 2))
    return canvas


def fitted_size(aspect: float, room: tuple[int, int]) -> tuple[int, int]:
    """The largest even size of `aspect` within `room`."""
    width, height = min(room[0], room[1] * aspect), min(room[1], room[0] / aspect)
    return max(2, 2 * round(width / 2)), max(2, 2 * round(height / 2))


def _panes(path: CropPath, row: int) -> list[Box]:
    return [
        Box(*box) for box in path.panes[row, : 1 + (path.layouts[row] == Layout.STACK)].tolist()
    ]


def _corners(
    frame: Image.Image, covers: Box, boxes: list[Box]
) -> list[tuple[float, float, float, float]]:
    def across(x: float) -> float:
        return min(max((x - covers.x) / covers.w, 0), 1) * frame.width

    def down(y: float) -> float:
        return min(max((y - covers.y) / covers.h, 0), 1) * frame.height

    return [(across(x), down(y), across(x + w), down(y + h)) for x, y, w, h in boxes]
