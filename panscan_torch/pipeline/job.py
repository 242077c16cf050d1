"""One video, from its settings to its files. Jobs print nothing, and may run side by side."""

import itertools
import math
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

from ..config.cores import limit_torch_in_this_thread, memory_limit
from ..config.infer import PIPE, InferSettings
from ..errors import InputError, PanScanError, SettingError
from ..files.outputs import Outputs
from ..media.chunks import chunks
from ..media.probe import probe
from ..media.read import Reader
from ..media.sound import AudioReader
from ..media.video import Frame, Video
from . import stages
from .backlog import Backlog, share_memory
from .pathlog import PathLog
from .pipe import Pipe
from .saved import saved_path, span_of
from .sinks import VideoSinks, codec_threads, output_size
from .span import requested_span
from .summary import Summary, Tally
from .targets import Targets
from .threads import Stopped, ThreadGroup

if TYPE_CHECKING:
    from collections.abc import Sequence

    import torch

    from ..assessment.video import VideoScores
    from ..croppath import CropPath, Source
    from ..media.photo import PhotoWriter
    from ..media.write import VideoWriter
    from ..planning.inspection import Inspector
    from ..planning.model import Model
    from ..planning.planner import Planner
    from ..rendering.preview import RelevanceLog

Progress = Callable[[float, float | None], None]  # seconds of video done, and in all if known

_HEAD_START = 8.0  # seconds of video, most of which would have to wait for their boxes anyway
_USUAL_WAIT = 6.0  # seconds for which a frame waits for its box, as guessed before the model loads
_STREAM_CHUNK = 2  # seconds at most


def run(
    settings: InferSettings,
    model: "Model | None" = None,
    progress: Progress | None = None,
    notify: Callable[[str], None] | None = None,
    cancel: threading.Event | None = None,
) -> Summary:
    """`notify` hears what cannot be carried, before the work starts. Setting `cancel` stops it."""
    return Job(settings, model, progress, notify, cancel).run()


class Job:
    def __init__(
        self,
        settings: InferSettings,
        model: "Model | None" = None,
        progress: Progress | None = None,
        notify: Callable[[str], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> None:
        self._settings, self._model = settings.for_stream(), model
        self._progress, self._notify = progress, notify
        self._threads, self._open = ThreadGroup(cancel), ExitStack()
        self._summary = Summary()
        self._tally = Tally(self._summary)
        self._relevance: RelevanceLog | None = None
        self._inspectors: list[Inspector] = []
        self._scores: list[VideoScores] = []  # of a saved path, for its report
        self._log: PathLog | None = None
        self._length: float | None = None
        self._gpu: int | None = None
        self._writers: Sequence[VideoWriter | PhotoWriter] = ()
        self.paths: list[CropPath] = []  # one for each aspect, if they were kept
        self.videos: list[Path] = []  # likewise, those that were written

    def run(self, path: "CropPath | None" = None, keep_paths: bool = False) -> Summary:
        """Render `path` if one is given, and plan otherwise."""
        settings, summary, began = self._settings, self._summary, time.perf_counter()
        inputs = [settings.video, settings.from_crops, settings.boxes, settings.checkpoint]
        inputs += [settings.directions] if isinstance(settings.directions, Path) else []
        outputs = Outputs(overwrite=settings.overwrite, inputs=inputs)
        try:
            # The threads end first, then the files that they used are closed, then renamed.
            with outputs, self._open, self._threads:
                self._video = video = self._probe()
                path = saved_path(settings, video, path)
                aspects = settings.aspect if path is None else [path.aspect]
                targets = Targets(settings, video, aspects, outputs)
                self._log = PathLog() if keep_paths or targets.need_paths else None
                if path is None:
                    self._plan(targets)
                else:
                    self._render(path, targets)
                    if settings.report:
                        self._inspect(path)
                self._open.close()
                for name, writer in zip(targets.names, self._writers, strict=False):
                    for breach in writer.breaches:
                        self._note(f"{name}: {breach}")
                self.paths = self._log.take() if self._log else []
                for note in targets.write_rest(
                    self.paths, self._relevance, self._model, self._inspectors, self._scores
                ):
                    self._note(note)
                self._threads.check()
        except Stopped:
            raise PanScanError(f"{settings.video}: cancelled") from None
        if self._inspectors:
            summary.flags = [row for each in self._inspectors for row in each.as_json()]
        summary.outputs, summary.stages = targets.names, dict(self._threads.seconds)
        self.videos = targets.names[: len(targets.videos)]
        summary.seconds = time.perf_counter() - began
        return summary

    def _probe(self) -> Video:
        settings = self._settings
        if settings.video is None:
            raise SettingError("which video? Name it with video=FILE; --help lists the keys")
        if settings.video != PIPE:
            with self._threads.timing("probe"):
                return probe(settings.video, salvage=settings.salvage)
        if sys.stdin.isatty():
            raise InputError("standard input: is a terminal; pipe a stream in")
        pipe = cast(BinaryIO, Pipe(sys.stdin.fileno(), self._threads))
        self._stream = self._threads.call(lambda: self._reader(pipe))
        return self._stream.video

    def _plan(self, targets: Targets) -> None:
        """Decode once, and analyse and render at the same time."""
        settings, video = self._settings, self._video
        start, end = requested_span(settings, video)
        if self._model or settings.may_use_cuda():
            self._load_model()  # the device picks the decoder, so it has to be known first
        reader = self._reader(video) if video.path else self._stream
        first, frames = self._peek(reader.frames(start, end))
        self._length = min(end, video.duration) - first.time if video.duration else None
        frames = self._with_head_start(frames, first)
        planner = self._planner(first, end)
        sinks = self._open_sinks(targets, reader, video.source, settings.aspect, first, end)

        length, backlog = self._chunk_length(planner), None
        if sinks:
            backlog = self._backlog(planner, sinks, first, end, length)
            frames, length = backlog.keeping(frames, sinks.preparer()), backlog.room.chunk
        audio = self._audio(planner, reader, first)
        small = chunks(
            frames, video, planner.spec, audio, length, backlog.is_due if backlog else None
        )
        stages.analyse(self._threads, small, planner, self._watch, backlog, sinks)

        if (start, end) == (0, math.inf):
            planner.check_guidance()
        self._summary.decoded_twice = bool(backlog and backlog.overflowed)
        self._note_damage(reader)

    @property
    def _memory(self) -> float:
        """Bytes for the encoders and for waiting frames. A stream cannot be decoded again."""
        return (
            min(1e6 * self._settings.memory, memory_limit() / 2) if self._video.path else math.inf
        )

    def _with_head_start(self, frames: Iterable[Frame], first: Frame) -> Iterable[Frame]:
        # A decoder keeps every buffer that it has ever used. That is free only if the backlog
        # will hold those same buffers: not if it holds 8-bit copies, or has no room to hold any.
        if self._model or not self._video.path or self._video.format != "yuv420p":
            return frames
        fits = _USUAL_WAIT * self._video.rate * first.image.nbytes < self._memory
        limit = self._memory * (0.65 if fits else 0.35)
        return stages.HeadStart(self._threads, iter(frames), _HEAD_START, limit)

    def _planner(self, first: Frame, end: float) -> "Planner":
        settings, video, model = self._settings, self._video, self._load_model()
        from ..files.guidance import read_guidance
        from ..planning.planner import Planner

        if settings.preview:
            from ..rendering.preview import RelevanceLog

            self._relevance = RelevanceLog()
        guidance = read_guidance(settings, video.source)
        if video.duration and video.states_length:
            guidance.check_within(video.duration)
        for each in guidance.directions:
            if each.kind == "follow" and not first.time <= each.at < end:
                self._note(f"{each.file}: {each} is left out, as its time is outside this part")
        given = model, settings, video.source, guidance, first.number, self._relevance
        planner = Planner(*given, inspects=settings.json or bool(settings.report))
        self._inspectors = planner.inspectors
        if not video.path and planner.delay == math.inf:
            raise SettingError("a stream cannot wait for whole shots, as these settings would")
        return planner

    def _chunk_length(self, planner: "Planner") -> int:
        """Frames analysed at once. On a stream, a long chunk would add to the delay."""
        length, lookahead = planner.spec.chunk_frames, self._settings.lookahead
        if self._video.path:
            return length
        usual = lookahead // 6 if isinstance(lookahead, int) else length
        return max(1, min(usual, length, round(_STREAM_CHUNK * self._video.rate)))

    def _backlog(
        self, planner: "Planner", sinks: VideoSinks, first: Frame, end: float, chunk: int
    ) -> Backlog:
        video = self._video
        waiting = planner.delay * float(video.rate)
        room = share_memory(self._memory - sinks.memory, sinks.preparer()(first), waiting, chunk)

        def decode_again(time: float) -> Iterator[Frame]:
            return map(sinks.preparer(), self._reader(video).frames(time, end))

        backlog = Backlog(self._threads, video.name, room, decode_again)
        self._open.callback(backlog.clear)
        return backlog

    def _audio(self, planner: "Planner", reader: Reader, first: Frame) -> AudioReader | None:
        rate = planner.spec.sound_rate
        if not rate or not self._video.sound_channels:
            return None
        return AudioReader(reader, self._open, rate, first.time)

    def _render(self, path: "CropPath", targets: Targets) -> None:
        video, threads = self._video, self._threads
        if not targets.videos:
            return self._watch([path])
        if self._settings.may_use_cuda():
            from ..cues.executor import find_device

            self._choose_gpu(find_device(self._settings.device))
        start, end = span_of(path, video)
        reader = self._reader(video)
        first, frames = self._peek(reader.frames(start))
        if first.number > path.first_frame:  # the file's times were off
            first, frames = self._peek((reader := self._reader(video)).frames())
        first, frames = self._peek(each for each in frames if each.number >= path.first_frame)
        self._length = float(path.times[-1] - path.times[0])
        sinks = self._open_sinks(targets, reader, path.source, [path.aspect], first, end)
        assert sinks
        ahead = stages.read_ahead(
            threads, map(sinks.preparer(), itertools.islice(frames, len(path)))
        )
        if missing := stages.render(threads, ahead, [path], sinks, self._watch):
            name = self._settings.from_crops or "the path"
            raise InputError(f"{name}: goes on for {missing} frames after the end of {video.name}")
        for _ in ahead:  # lets its thread end
            pass
        sinks.finish(threads)
        self._note_damage(reader)

    def _inspect(self, path: "CropPath") -> None:
        """A saved path may have been edited, so its report needs a fresh analysis."""
        from ..assessment.assessor import Assessor
        from ..assessment.video import assess_paths
        from ..files.guidance import Guidance
        from ..planning.planner import Planner

        video, reader = self._video, self._reader(self._video)
        settings = replace(self._settings, aspect=(path.aspect,))
        model, threads = self._load_model(), self._threads

        def assess() -> None:
            limit_torch_in_this_thread()
            self._scores = assess_paths(
                video, [path], Assessor(model), None, lambda *_: threads.check(), settings.salvage
            )

        assessed = threads.start("assess", assess)
        planner = Planner(model, settings, video.source, Guidance(), inspects=True)
        frames = reader.frames(span_of(path, video)[0])
        first, own = self._peek(each for each in frames if each.number >= path.first_frame)
        audio, spec = self._audio(planner, reader, first), planner.spec
        small = chunks(itertools.islice(own, len(path)), video, spec, audio, spec.chunk_frames)
        for chunk in threads.timed("decode", small):
            planner.inspect(chunk.frame_batch(spec), path)
            if self._progress:
                self._progress(self._summary.duration, self._length)
        planner.inspect(None, path)
        threads.wait(assessed)
        self._inspectors = planner.inspectors

    def _load_model(self) -> "Model":
        with self._threads.timing("start"):
            from ..planning.model import Model

            self._model = self._model or Model.load(self._settings)
        self._summary.device = str(self._model.device)
        self._choose_gpu(self._model.device)
        return self._model

    def _choose_gpu(self, device: "torch.device") -> None:
        if self._settings.hardware and device.type == "cuda":
            self._gpu = device.index or 0

    def _reader(self, origin: Video | BinaryIO) -> Reader:
        threads, salvage = codec_threads(self._settings), self._settings.salvage
        reader = Reader(origin, salvage=salvage, threads=threads, gpu=self._gpu)
        self._summary.decoder = self._open.enter_context(reader).decoder_name
        return reader

    def _peek(self, frames: Iterator[Frame]) -> tuple[Frame, Iterable[Frame]]:
        first = self._threads.call(lambda: next(self._threads.timed("decode", frames), None))
        if first is None:
            raise InputError(f"{self._video.name}: has no frame in the part that was asked for")
        return first, itertools.chain([first], frames)

    def _open_sinks(
        self,
        targets: Targets,
        reader: Reader,
        source: "Source",
        aspects: Sequence[Fraction],
        first: Frame,
        end: float,
    ) -> VideoSinks | None:
        sizes = [output_size(source, aspect, self._settings) for aspect in aspects]
        if not targets.videos:
            return None
        files = dict(zip(targets.videos, sizes, strict=True))
        sinks = VideoSinks(files, reader, self._settings, first, end, self._gpu, self._open)
        self._summary.encoders = [writer.encoder for writer in sinks.writers]
        if lost := sinks.writers[0].lost:
            self._note(f"{self._video.name}: not carried over: {'; '.join(lost)}")
        self._writers = sinks.writers
        return sinks

    def _watch(self, pieces: list["CropPath"]) -> None:
        if len(pieces[0]):
            self._tally.add(pieces[0])
            if self._log:
                self._log.add(pieces)
        if self._progress:
            self._progress(self._summary.duration, self._length)

    def _note(self, note: str) -> None:
        self._summary.notes.append(note)
        if self._notify:
            self._notify(note)

    def _note_damage(self, reader: Reader) -> None:
        if reader.damage:
            self._note(f"{reader.damage}; what could be decoded was kept")
