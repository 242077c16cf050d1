"""Whole frames as 8-bit 4:2:0, which takes half the memory of deeper or fuller formats."""

from functools import lru_cache

import numpy as np
from av.video.reformatter import VideoReformatter

from .colour import LIMITED, Colour
from .image import Image

NARROW = "yuv420p"
_BAND = 1 << 17  # samples rounded at once, which keeps them in the cache


class Narrower:
    def __init__(self, colour: Colour) -> None:
        self._colour, self._reformatter = colour, VideoReformatter()

    def __call__(self, image: Image) -> Image:
        width, height = image.size
        image = image.crop(0, 0, width // 2 * 2, height // 2 * 2)
        if image.format == "yuv420p10le" and self._colour.range == LIMITED:
            return _dithered(image)
        frame = image.frame()
        self._colour.tag(frame)
        # Copied, since holding FFmpeg's buffers would fragment the heap (see `Image.blank`).
        return Image.of(self._reformatter.reformat(frame, format=NARROW, threads=1)).copy()


def _dithered(image: Image) -> Image:
    """10-bit 4:2:0 to 8 bits, with the same dither as FFmpeg's scaler but faster."""
    result = Image.blank(*image.size, NARROW)
    for plane, target in zip(image.planes, result.planes, strict=True):
        pattern = _pattern(plane.shape[1])
        for row in range(0, len(plane), len(pattern)):
            band = plane[row : row + len(pattern)]
            sums = band + pattern[: len(band)]
            sums >>= 2
            target[row : row + len(band)] = sums.clip(np.uint16(0), np.uint16(255), out=sums)
    return result


@lru_cache(8)
def _pattern(width: int) -> np.ndarray:
    tile = np.array([[1, 2], [3, 0]], np.uint16)
    return np.tile(tile, (_BAND // (2 * width), (width + 1) // 2))[:, :width]
