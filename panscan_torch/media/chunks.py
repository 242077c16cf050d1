"""Reading a video a chunk at a time: whole frames to render, and small ones to analyse."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from .small import LumaSampler, RgbScaler
from .sound import AudioReader
from .video import Frame, Video

if TYPE_CHECKING:
    from ..cues.frames import FrameBatch, InputSpec


@dataclass
class Chunk:
    times: list[float] = field(default_factory=list)
    luma: list[np.ndarray] = field(default_factory=list)
    rgb: list[np.ndarray] = field(default_factory=list)
    sound: np.ndarray | None = None
    detail: list[np.ndarray] = field(default_factory=list)
    is_last: bool = False  # as far as was known when it was cut

    def frame_batch(self, spec: "InputSpec") -> "FrameBatch":
        import torch

        from ..cues.frames import FrameBatch

        width, height = spec.rgb_size
        rgb = np.stack(self.rgb) if self.rgb else np.zeros((0, height, width, 3), np.uint8)
        return FrameBatch(
            torch.tensor(self.times, dtype=torch.float64),
            torch.from_numpy(np.stack(self.luma)),
            torch.from_numpy(rgb),
            None if self.sound is None else torch.from_numpy(self.sound),
            torch.from_numpy(np.stack(self.detail)) if self.detail else None,
        )


def chunks(
    frames: Iterable[Frame],
    video: Video,
    spec: "InputSpec",
    audio: AudioReader | None,
    length: int,
    is_due: Callable[[int], bool] | None = None,
) -> Iterator[Chunk]:
    """Each has `length` frames, unless `is_due` says that those gathered so far cannot wait."""
    luma, rgb = LumaSampler(video, spec.luma_size), RgbScaler(video, spec.rgb_size)
    detail = LumaSampler(video, spec.detail_size) if spec.detail_size else None
    chunk, previous = Chunk(), None

    def finished(chunk: Chunk) -> Chunk:
        chunk.sound = audio.until(chunk.times[-1] + 1 / float(video.rate)) if audio else None
        return chunk

    for frame in frames:
        chunk.times.append(frame.time)
        chunk.luma.append(luma(frame.image))
        if detail:
            chunk.detail.append(detail(frame.image))
        if spec.samples(frame.time, previous):
            chunk.rgb.append(rgb(frame.image))
        previous = frame.time
        if len(chunk.times) == length or (is_due and is_due(len(chunk.times))):
            yield finished(chunk)
            chunk = Chunk()
    if chunk.times:
        chunk.is_last = True
        yield finished(chunk)
