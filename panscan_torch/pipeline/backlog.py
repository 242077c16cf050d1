"""Decoded frames that wait for their boxes."""

import threading
from collections import deque
from collections.abc import Callable, Iterator

from ..media.video import Frame
from .threads import POLL, Crew


class Backlog:
    """Holds frames up to `limit` bytes. Those that do not fit come from a second decode.

    A full backlog first holds the reader up. It gives up only when the later stages have nothing
    left to do, and so can free nothing.
    """

    def __init__(
        self, crew: Crew, limit: float, decode_again: Callable[[float], Iterator[Frame]]
    ) -> None:
        self._crew, self._limit, self._decode_again = crew, limit, decode_again
        self._frames: deque[Frame] = deque()
        self._changed = threading.Condition()
        self._bytes = self._chunks = 0
        self._resume: float | None = None  # the time of the first frame that was not kept
        self._second: Iterator[Frame] | None = None

    @property
    def overflowed(self) -> bool:
        return self._resume is not None

    def keep(self, frame: Frame) -> Frame:
        with self._changed:
            while not self.overflowed:
                if self._bytes + frame.image.nbytes <= self._limit:
                    self._bytes += frame.image.nbytes
                    self._frames.append(frame)
                    break
                if not self._chunks:
                    self._resume = frame.time
                    break
                self._changed.wait(POLL)
                self._crew.check()
        return frame

    def count_chunks(self, change: int) -> None:
        """1 when a chunk leaves the reader, and -1 when what it decided has been rendered."""
        with self._changed:
            self._chunks += change
            self._changed.notify()

    def take(self, number: int) -> Frame:
        """The next frame, which has this number."""
        with self._changed:
            if self._frames:
                self._bytes -= self._frames[0].image.nbytes
                self._changed.notify()
                return self._frames.popleft()
        assert self._resume is not None
        self._second = self._second or self._decode_again(self._resume)
        with self._crew.timing("decode again"):
            return next(frame for frame in self._second if frame.number >= number)
