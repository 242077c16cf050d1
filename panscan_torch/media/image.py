"""Planar pictures as NumPy views of FFmpeg's buffers, so that a crop copies nothing."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Self

import numpy as np
from av import VideoFormat, VideoFrame
from av.video.reformatter import Interpolation, VideoReformatter

Rect = tuple[float, float, float, float]  # x, y, w, h

_ALIGNMENT = 64  # bytes
_PLANAR_YUV = re.compile(r"yuv[ja]?(420|422|444)p(10le|12le)?")


@dataclass(frozen=True, slots=True)
class Image:
    """Y, U and V planes; for photographs G, B, R and perhaps alpha."""

    planes: tuple[np.ndarray, ...]
    format: str

    @classmethod
    def of(cls, frame: VideoFrame, format: str | None = None) -> Self:
        """A view of a planar frame. `format` renames its layout, and may leave out alpha."""
        format = format or frame.format.name
        kind = np.dtype(np.uint8 if depth(format) == 8 else np.uint16)
        planes = []
        for plane in frame.planes[: len(subsampling(format))]:
            # The buffer of a cropped frame ends with its last pixel, not with a whole line.
            strides = abs(plane.line_size), kind.itemsize
            rows = np.ndarray((plane.height, plane.width), kind, memoryview(plane), 0, strides)
            planes.append(rows if plane.line_size > 0 else rows[::-1].copy())
        return cls(tuple(planes), format)

    @classmethod
    def blank(cls, width: int, height: int, format: str) -> Self:
        """Undefined pixels, with the alignment and the slack that FFmpeg's vector code needs.

        FFmpeg's own allocator asks glibc for aligned memory, whose freed blocks are seldom reused.
        """
        kind, planes = np.dtype(np.uint8 if depth(format) == 8 else np.uint16), []
        for across, down in subsampling(format):
            rows, columns = -(-height // down), -(-width // across)
            line = -(-columns * kind.itemsize // _ALIGNMENT) * _ALIGNMENT
            buffer = np.empty((rows + 1) * line + 2 * _ALIGNMENT, np.uint8)
            start = -buffer.ctypes.data % _ALIGNMENT
            planes.append(np.ndarray((rows, columns), kind, buffer, start, (line, kind.itemsize)))
        return cls(tuple(planes), format)

    @property
    def size(self) -> tuple[int, int]:
        height, width = self.planes[0].shape
        return width, height

    @property
    def nbytes(self) -> int:
        return sum(plane.nbytes for plane in self.planes)

    def frame(self) -> VideoFrame:
        """The same pixels as an untagged frame. Subsampled sides must be even."""
        return VideoFrame.from_dlpack(self.planes, self.format)

    def crop(self, x: int, y: int, w: int, h: int) -> "Image":
        planes = (
            plane[y // down : y // down + h // down, x // across : x // across + w // across]
            for plane, (across, down) in zip(self.planes, subsampling(self.format), strict=True)
        )
        return Image(tuple(planes), self.format)

    def every_row(self, step: int) -> "Image":
        """A view of one row in `step`, which makes shrinking that much cheaper."""
        if step < 2:
            return self
        width, height = self.size
        whole = self.crop(0, 0, width, height // (2 * step) * 2 * step)
        return Image(tuple(plane[step // 2 :: step] for plane in whole.planes), self.format)

    def copy(self) -> "Image":
        result = Image.blank(*self.size, self.format)
        result.paste(self)
        return result

    def compact(self) -> "Image":
        """FFmpeg's scaler stalls on rows that lie far apart; gathering them first is faster."""
        luma = self.planes[0]
        return self.copy() if luma.strides[0] > 1.25 * luma[0].nbytes + 64 else self

    def paste(self, other: "Image", x: int = 0, y: int = 0) -> None:
        for target, plane in zip(self.crop(x, y, *other.size).planes, other.planes, strict=True):
            target[:] = plane

    def fill(self, values: tuple[int, ...]) -> None:
        for plane, value in zip(self.planes, values, strict=False):
            plane[:] = value


class Scaler:
    """Resizes images. It keeps its filters for the last size, so give each use its own."""

    def __init__(self, method: Interpolation = Interpolation.BICUBIC) -> None:
        self._method = method
        self._reformatter = VideoReformatter()

    def __call__(self, image: Image, width: int, height: int) -> Image:
        if image.size == (width, height):
            return image
        scaled = self._reformatter.reformat(
            image.compact().frame(), width, height, interpolation=self._method, threads=1
        )
        return Image.of(scaled)


@cache
def depth(format: str) -> int:
    return max(component.bits for component in VideoFormat(format).components)


@cache
def subsampling(format: str) -> tuple[tuple[int, int], ...]:
    """How many pixels across and down each plane's samples cover."""
    parts = VideoFormat(format, 4, 4).components
    return tuple((4 // part.width, 4 // part.height) for part in parts)


@cache
def planar_view(format: str) -> str | None:
    """The plain planar YUV format that frames of `format` can be read as with no conversion."""
    match = _PLANAR_YUV.fullmatch(format)
    return f"yuv{match[1]}p{match[2] or ''}" if match else None


def working_format(format: str, transposed: bool) -> str:
    """The planar YUV format that holds `format` without loss, also when turned on its side."""
    chroma = VideoFormat(format, 4, 4)
    layout = {(2, 2): "420", (2, 4): "444" if transposed else "422"}.get(
        (chroma.chroma_width(), chroma.chroma_height()), "444"
    )
    bits = depth(format)
    return f"yuv{layout}p{'' if bits <= 8 else '10le' if bits <= 10 else '12le'}"


def even(value: float | Fraction) -> int:
    return 2 * round(value / 2)
