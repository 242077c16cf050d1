"""What runs in a worker process under either engine: jobs in threads, and a watch on them."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import PanScanError

TICK = 0.5  # seconds between looks at the jobs


@dataclass(frozen=True)
class Job:
    name: str  # unique within a run
    order: Any  # what the work needs to know; it is pickled
    alone: bool = False  # a second try, which no other job shares a worker with


@dataclass(frozen=True)
class Outcome:
    name: str
    result: Any = None
    cause: str | None = None  # why it failed
    unsure: bool = False  # whether the fault may be another job's, or the machine's
    seconds: float = 0.0


# Does a job, calling back whenever it advances, and returns something that can be pickled.
Work = Callable[[Job, Callable[..., None]], Any]
Loader = Callable[[str], Work]  # takes a device's name; is pickled, and called once a worker


class Backlog:
    """The jobs that wait. One whose failure may not be its own fault is tried once more, alone."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self._waiting = deque(jobs)

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def take(self, running: list[Job], streams: int) -> list[Job]:
        """The jobs to add to a worker that has `running`."""
        jobs = list(running)
        while self._waiting and len(jobs) < streams:
            if jobs and (jobs[0].alone or self._waiting[0].alone):
                break
            jobs.append(self._waiting.popleft())
        return jobs[len(running) :]

    def is_final(self, job: Job, outcome: Outcome) -> bool:
        if outcome.unsure and not job.alone:
            self._waiting.append(replace(job, alone=True))
            return False
        return True


@dataclass
class _Pulse:
    began: float = field(default_factory=time.monotonic)
    latest: float = field(default_factory=time.monotonic)

    def beat(self, *_: Any) -> None:
        self.latest = time.monotonic()

    def has_stopped(self, timeout: float) -> bool:
        # The last steps, such as moving an MP4's index, are silent and grow with the video.
        return time.monotonic() - self.latest > timeout + (self.latest - self.began)


class Worker:
    def __init__(self, work: Work, timeout: float) -> None:
        self._work, self._timeout = work, timeout
        self._pulses: dict[str, _Pulse] = {}
        self._finished: queue.SimpleQueue[Outcome] = queue.SimpleQueue()
        # A thread cannot be killed, and a CUDA error outlasts its job: only a new process helps.
        self.spoiled = False

    def start(self, job: Job) -> None:
        pulse = self._pulses[job.name] = _Pulse()
        threading.Thread(target=self._attempt, args=(job, pulse), daemon=True).start()

    def collect(self) -> list[Outcome]:
        """The jobs that have ended or hung, after waiting a tick at most."""
        try:
            outcomes = [self._finished.get(timeout=TICK)]
        except queue.Empty:
            outcomes = []
        cause = f"hung: no progress for {self._timeout:g} s"
        for name, pulse in self._pulses.copy().items():
            if pulse.has_stopped(self._timeout):
                self.spoiled = True
                outcomes.append(Outcome(name, None, cause, True, time.monotonic() - pulse.began))
        return [each for each in outcomes if self._pulses.pop(each.name, None)]

    def _attempt(self, job: Job, pulse: _Pulse) -> None:
        try:
            outcome = Outcome(job.name, self._work(job, pulse.beat))
        except PanScanError as error:
            outcome = Outcome(job.name, cause=str(error))
        except Exception as error:
            self.spoiled = True
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            outcome = Outcome(job.name, cause=cause, unsure=True)
        self._finished.put(replace(outcome, seconds=time.monotonic() - pulse.began))
