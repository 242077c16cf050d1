"""The cue stage: frames go in a chunk at a time, and shots and cue maps come out."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields
from typing import Self

import torch
from torch import Tensor

from .ball import PLACES, neighbours
from .bars import BarFinder
from .catalogue import CUES, cue_maps
from .config import CueConfig
from .custom import CustomCue
from .executor import to_device
from .extractor import CueExtractor, CueInputs, CueState
from .faces import MOST_FACES
from .frames import LUMA_SCALE, FrameBatch, InputSpec, luma_of, resized
from .lettering import Lettering, LetteringAnalyser
from .maps import shrink
from .motion import flow_gap
from .network import MAPS
from .shots import ShotDetector
from .subject import objectness
from .tracks import SLOTS, Tracker
from .voice import SoundBuffer
from .window import FrameWindow


@dataclass(frozen=True)
class Features:
    """N consecutive frames, of which K were analysed."""

    times: Tensor  # (N,) float64, on the CPU
    shots: Tensor  # (N,) int64, on the CPU
    sampled: Tensor  # (K,) indices among the N, on the CPU
    maps: Tensor  # (K, C, h, w), the channels of `CueConfig.cues`
    faces: Tensor  # (K, F, 5) centre and size as shares of the picture, and confidence
    speaking: Tensor  # (K, F) probability for each face; 0.5 where it is alone or was not judged
    taught: Tensor  # (K, h, w) up to 1 on the subject that a user painted; 0 where it is absent
    boost: Tensor  # (K, h, w) logits from the user's own cues
    objectness: Tensor  # (K, h, w) up to 1 near a figure, lettering or movement
    foreground: Tensor  # (K, h, w) probability of an object that stands out; 0 without the network
    difference: Tensor  # (K, h, w) of brightness, from a frame 1/12 s away; likewise
    tracks: Tensor  # (K, N, 9) for `Tracks.unpack`; N is 0 unless things are looked for
    balls: Tensor  # (K, D, 3) from `find_balls`; D is 0 without `InputSpec.detail_size`
    pictures: Tensor  # (K, 4) corners of the picture inside black bars, as shares; on the CPU
    # The fields of `Lettering`, on the CPU. They are zeros unless it is looked for.
    lines: Tensor  # (K, L, 6) x1, y1, x2, y2, confidence, and 1 for a caption
    captions: Tensor  # (K, C, 7) with their exact spans, for lifting
    content: Tensor  # (K, 5) x1, y1, x2, y2, confidence of what must be shown whole
    inset: Tensor  # (K, 5) likewise, a presenter's picture inside another
    thumbnails: Tensor = torch.zeros(0)  # (K, 2h, 2w, 3) uint8, if something may be followed

    @classmethod
    def join(cls, pieces: Sequence[Self]) -> Self:
        whole = {f.name: torch.cat([getattr(p, f.name) for p in pieces]) for f in fields(cls)}
        lengths = torch.tensor([len(piece.times) for piece in pieces])
        counts = torch.tensor([len(piece.sampled) for piece in pieces])
        whole["sampled"] += (lengths.cumsum(0) - lengths).repeat_interleave(counts)
        return cls(**whole)


def cue_context(config: CueConfig, rate: float) -> tuple[int, int]:
    """Frames before and after an analysed one that its cues depend on."""
    cues = [CUES[name] for name in config.cues]
    behind, ahead = _reach(config, rate)
    return max(behind, *(round((c.memory + 0.25) * rate) for c in cues if c.memory), 0), ahead


def _reach(config: CueConfig, rate: float) -> tuple[int, int]:
    behind, ahead = zip(*(CUES[cue].reach(rate) for cue in config.cues), strict=True)
    return max(behind), max(ahead)


class Analyser:
    """Holds the few frames that cuts and cues must see around each frame."""

    def __init__(
        self,
        extractor: CueExtractor,
        spec: InputSpec,
        rate: float,
        custom: Sequence[CustomCue] = (),
        needs_tracks: bool = False,
        needs_lettering: bool = False,
        needs_thumbnails: bool = False,
    ) -> None:
        self._needs_thumbnails = needs_thumbnails
        lettering = extractor.lettering_maps, extractor.executor.batch_sizes.lettering
        self._lettering = LetteringAnalyser(*lettering) if needs_lettering else None
        self._finds_faces = needs_tracks or needs_lettering or extractor.config.uses_network
        self._extractor, self._spec, self._rate, self._custom = extractor, spec, rate, custom
        self._detector, self._state = ShotDetector(rate), CueState(extractor, needs_tracks)
        self._tracker = Tracker() if needs_tracks else None
        self._bars = BarFinder(spec.luma_size[0] / spec.luma_size[1])
        self._device = extractor.executor.device
        self._behind, self._ahead = _reach(extractor.config, rate)
        if spec.detail_size:
            self._behind, self._ahead = (
                max(n, flow_gap(rate)) for n in (self._behind, self._ahead)
            )
        self.delay = self._detector.delay + self._ahead  # frames
        self._sound: SoundBuffer | None = None
        self._start: float | None = None

        def no_frames(size: tuple[int, int], *more: int) -> Tensor:
            return torch.zeros(0, size[1], size[0], *more, dtype=torch.uint8, device=self._device)

        self._luma, self._rgb = no_frames(spec.luma_size), no_frames(spec.rgb_size, 3)
        self._detail: list[Tensor] = []
        self._times: list[float] = []
        self._is_sampled: list[bool] = []
        self._shots: list[int] = []  # trails the frames by the detector's delay
        self._done = 0  # how many of the held frames were handed on

    def push(self, batch: FrameBatch, last: bool = False) -> list[Features]:
        """Saying that a batch is the `last` saves the fixed cost of a `flush`."""
        luma, rgb = to_device(batch.luma, self._device), to_device(batch.rgb, self._device)
        self._luma, self._rgb = torch.cat([self._luma, luma]), torch.cat([self._rgb, rgb])
        if batch.detail is not None:
            self._detail += batch.detail.unbind()
        if self._lettering:
            self._lettering.feed(batch.luma)
        for time in batch.times.tolist():
            self._start = time if self._start is None else self._start
            previous = self._times[-1] if self._times else None
            self._is_sampled.append(self._spec.samples(time, previous))
            self._times.append(time)
        if batch.sound is not None and self._spec.sound_rate:
            self._sound = self._sound or SoundBuffer()
            self._sound.push(batch.sound)
        return self._advance(luma, last)

    def flush(self) -> list[Features]:
        return self._advance(self._luma[:0], last=True)

    def _advance(self, luma: Tensor, last: bool) -> list[Features]:
        # Every other row is plenty for a thumbnail, and this runs on every frame.
        thumbnails = shrink(luma[:, ::2], LUMA_SCALE, 2 * LUMA_SCALE)
        for is_cut in self._detector.push(thumbnails, last):
            self._shots.append((self._shots[-1] if self._shots else 0) + is_cut)
        times = torch.tensor(self._times[: len(self._shots)], dtype=torch.float64)

        ready = len(times) - (0 if last else self._ahead)
        sampled = [index for index in range(self._done, ready) if self._is_sampled[index]]
        size, pieces = self._extractor.executor.batch_sizes.frames, []
        while self._done < ready:
            now, sampled = sampled[:size], sampled[size:]
            pieces.append(self._analyse(times, now, stop=sampled[0] if sampled else ready))
        self._forget(max(self._done - self._behind - 1, 0))
        return pieces

    def _analyse(self, times: Tensor, sampled: list[int], stop: int) -> Features:
        """The held frames from `_done` up to `stop`, of which `sampled` are analysed."""
        at, shots = torch.tensor(sampled, dtype=torch.int64), torch.tensor(self._shots)
        rgb, self._rgb = self._rgb[: len(at)], self._rgb[len(at) :]
        sound = (
            self._sound.before(times[at] - (self._start or 0)) if self._sound and sampled else None
        )
        frames = FrameWindow(self._rate, rgb, at, self._luma, times, shots, sound)
        inputs = CueInputs(self._extractor, frames, self._state)
        span, self._done = slice(self._done, stop), stop
        own = {"times": times[span], "shots": shots[span], "sampled": at - span.start}
        faces = torch.zeros(len(at), MOST_FACES * self._finds_faces, 5, device=self._device)
        if sampled and self._finds_faces:
            faces = inputs.faces()

        def read() -> Lettering:
            if not self._lettering:
                return Lettering.none(len(at))
            return self._lettering.push(own["times"], own["shots"], own["sampled"].tolist(), faces)

        is_long = self._lettering and len(sampled) > 1  # enough to be worth a thread
        with self._extractor.executor.meanwhile(read) if is_long else nullcontext(read) as lines:
            return Features(faces=faces, **own, **self._cues(inputs, faces), **lines()._asdict())

    def _cues(self, inputs: CueInputs, faces: Tensor) -> dict[str, Tensor]:
        """The other fields of `Features`, but for the lettering."""
        config, frames = self._extractor.config, inputs.frames
        at, rgb, sampled = frames.at, frames.rgb, len(frames.at) > 0
        boost = torch.zeros(len(at), *frames.grid, device=rgb.device)
        maps = boost.new_zeros(0, config.channels, *frames.grid)
        objects, foreground, difference = torch.ones_like(boost), boost, boost
        if sampled:
            maps, times = cue_maps(inputs), frames.times[at]
            boost = sum((cue.logits(rgb, times, frames.grid) for cue in self._custom), boost)
        taught = torch.zeros_like(boost)
        if "taught" in config.cues:
            taught = maps[:, config.channels_of("taught").start]
        if sampled and "subject" in config.cues:
            objects = objectness(inputs.still(), inputs.motion(), inputs.moving_average)
            objects = objects.maximum(boost.clamp(0, 1)).maximum(taught)
            foreground = inputs.still()[:, MAPS.index("object")].sigmoid()
            difference = inputs.motion().difference[:, 0]
        tracks = boost.new_zeros(len(at), SLOTS if self._tracker else 0, 9)
        pictures = torch.zeros(0, 4, dtype=torch.float64)
        if sampled:
            shots = inputs.shots.tolist()
            pictures = self._bars(self._luma.index_select(0, to_device(at, self._device)), shots)
            tracks = self._tracker(inputs.boxes(), shots) if self._tracker else tracks
        balls = boost.new_zeros(len(at), PLACES if self._spec.detail_size else 0, 3)
        if balls.numel():
            balls = self._extractor.balls(neighbours(frames, self._detail), rgb)
        listens = sampled and "speech" in config.cues
        thumbnails = Features.thumbnails
        if sampled and self._needs_thumbnails:
            thumbnails = resized(rgb, (2 * frames.grid[1], 2 * frames.grid[0]))
        return {
            "maps": maps,
            "speaking": inputs.speech().speaking if listens else (faces[..., 4] > 0) / 2,
            "taught": taught,
            "boost": boost,
            "objectness": objects,
            "foreground": foreground,
            "difference": difference,
            "tracks": tracks,
            "balls": balls,
            "pictures": pictures,
            "thumbnails": thumbnails,
        }

    def _forget(self, count: int) -> None:
        del self._times[:count], self._is_sampled[:count], self._shots[:count], self._detail[:count]
        self._luma = self._luma[count:]
        self._done -= count


@torch.no_grad()
def analyse(
    extractor: CueExtractor, frames: Tensor, times: Tensor, sound: Tensor | None = None
) -> Features:
    """The features of (T, H, W, 3) uint8 frames, with mono sound at `CueConfig.sound_rate`."""
    rate = 1 / float(times.diff().mean()) if len(times) > 1 else 25.0
    spec = extractor.input_spec(frames.shape[2], frames.shape[1], rate)
    analyser = Analyser(extractor, spec, rate)
    clock = times.tolist()
    picked = torch.tensor(list(map(spec.samples, clock, [None, *clock[:-1]])))
    pieces = []
    for start in range(0, len(frames), spec.chunk_frames):
        part = slice(start, start + spec.chunk_frames)
        luma = luma_of(resized(frames[part], spec.luma_size))
        rgb = resized(frames[part][picked[part]], spec.rgb_size)
        pieces += analyser.push(FrameBatch(times[part], luma, rgb, None if start else sound))
    return Features.join(pieces + analyser.flush())
