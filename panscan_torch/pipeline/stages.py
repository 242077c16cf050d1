"""Decoding, analysis and encoding at once, each in its own thread."""

import itertools
import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ..config.cores import limit_torch_in_this_thread
from ..media.chunks import Chunk
from ..media.video import Frame
from .backlog import Backlog
from .sinks import VideoSinks
from .threads import Channel, ThreadGroup

if TYPE_CHECKING:
    from ..croppath import CropPath
    from ..planning.planner import Planner

Watcher = Callable[[list["CropPath"]], None]  # is told of each piece, one for each aspect


class HeadStart:
    """Decodes the first frames while torch and the model load."""

    def __init__(
        self, threads: ThreadGroup, frames: Iterator[Frame], seconds: float, limit: float
    ) -> None:
        self._frames, self._early = frames, deque[Frame]()
        self._enough = threading.Event()

        def read() -> None:
            held = 0
            for frame in threads.timed("decode", frames):
                self._early.append(frame)
                held += frame.image.nbytes
                span = frame.time - self._early[0].time
                if self._enough.is_set() or held > limit or span >= seconds:
                    return

        self._threads, self._ended = threads, threads.start("head-start", read)

    def __iter__(self) -> Iterator[Frame]:
        self._enough.set()
        self._threads.wait(self._ended)
        while self._early:
            yield self._early.popleft()
        yield from self._frames


def analyse(
    threads: ThreadGroup,
    chunks: Iterable[Chunk],
    planner: "Planner",
    watch: Watcher,
    backlog: Backlog | None = None,
    sinks: VideoSinks | None = None,
) -> None:
    """Plan and, given the backlog that `chunks` fill, render."""
    to_analyse: Channel[Chunk] = Channel(threads, 1 if backlog else 2)
    to_render: Channel[list[CropPath]] = Channel(threads, 1)

    def read() -> None:
        for chunk in threads.timed("decode", chunks):
            if backlog:
                backlog.chunk_sent()
            to_analyse.put(chunk)
        to_analyse.close()

    def plan() -> None:
        limit_torch_in_this_thread()
        ended = False
        for chunk in to_analyse:
            with threads.timing("analyse"):
                pieces = planner.push(chunk.frame_batch(planner.spec), ended := chunk.is_last)
            if backlog:
                backlog.chunk_analysed(len(pieces[0]))
            to_render.put(pieces)
        if not ended:
            with threads.timing("analyse"):
                pieces = planner.flush()
            to_render.put(pieces)
        to_render.close()

    def write(backlog: Backlog, sinks: VideoSinks) -> None:
        for pieces in to_render:
            numbers = itertools.count(pieces[0].first_frame)
            render(threads, map(backlog.take, numbers), pieces, sinks, watch)
            if not len(pieces[0]):
                watch(pieces)  # tells a batch's watchdog that a long, undecided shot is no hang
            backlog.chunk_rendered()
        sinks.finish(threads)

    threads.start("decode", read)
    threads.start("analyse", plan)
    if backlog and sinks:
        threads.wait(threads.start("encode", lambda: write(backlog, sinks)))
    else:
        for pieces in to_render:
            watch(pieces)


def render(
    threads: ThreadGroup,
    frames: Iterator[Frame],
    paths: Sequence["CropPath"],
    sinks: VideoSinks,
    watch: Watcher,
) -> int:
    """Write as many frames as the paths have, and return how many of them `frames` lacked."""
    step = max(1, math.ceil(paths[0].source.rate))  # a whole shot may be an hour's worth
    for start in range(0, len(paths[0]), step):
        pieces = [path[start : start + step] for path in paths]
        rows = zip(*(piece.frame_panes() for piece in pieces), strict=True)
        for done, row in enumerate(rows, start):
            threads.check()
            if (frame := next(frames, None)) is None:
                return len(paths[0]) - done
            sinks.write(threads, frame, row)
        watch(pieces)
    return 0


def read_ahead(threads: ThreadGroup, frames: Iterable[Frame]) -> Iterator[Frame]:
    channel: Channel[Frame] = Channel(threads, 4)

    def read() -> None:
        for frame in threads.timed("decode", frames):
            channel.put(frame)
        channel.close()

    threads.start("decode", read)
    return iter(channel)
