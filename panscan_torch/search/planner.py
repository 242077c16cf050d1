"""Scenes in, `CropPath` out, for one aspect: shots become segments, and segments become panes."""

import bisect
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, lru_cache, partial
from typing import NamedTuple

import torch
from torch import Tensor

from ..config.plan import PlanSettings
from ..croppath import Box, CropPath, Source
from ..cues.analysis import Features
from ..cues.executor import on_cpu
from ..cues.frames import InputSpec
from ..files.directions import Direction
from .constraints import Constraints, allowed_layouts, breaks
from .scene import Scene
from .scores import Scored, StateScorer
from .segment import Segment
from .solver import Policy, Problem, Run, solve
from .states import States
from .timing import timing_for


class _Open(NamedTuple):
    """A segment that is being planned."""

    segment: Segment
    scorer: StateScorer
    constraints: Constraints
    shot: int


class PathPlanner:
    """A segment ends at a cut, where the black bars change, and where a direction asks for it."""

    def __init__(
        self,
        settings: PlanSettings,
        source: Source,
        aspect: Fraction,
        spec: InputSpec,
        *,
        directions: Sequence[Direction] = (),
        first_frame: int = 0,
        cue_delay: int = 0,
    ) -> None:
        self._settings, self._spec, self._directions = settings, spec, directions
        self.timing = timing_for(settings, spec.sample_rate, float(source.rate), cue_delay)
        empty = CropPath.from_boxes(torch.zeros(0, 4), source, aspect)
        self._empty = replace(empty, first_frame=first_frame)

        @lru_cache(8)
        def states_for(picture: Box, names: frozenset[str], max_zoom: float | None) -> States:
            return States.of(picture, aspect, names, max_zoom, settings, self.timing)

        @lru_cache(8)
        def scorer_for(states: States, grid: tuple[int, int], device: torch.device) -> StateScorer:
            return StateScorer(states, source.picture, aspect, settings.style, grid, device)

        self._states_for, self._scorer_for = states_for, scorer_for
        usual = states_for(source.picture, *allowed_layouts(settings, []))
        self._breaks = breaks(directions, usual, settings)
        self._open: _Open | None = None  # the one that takes frames
        self._unfinished: list[_Open] = []  # that, and any before it with frames to release
        self._key = (-1, -1)  # the segment's shot, and how many breaks came before it
        self._waiting: list[float] = []  # times of its frames, until one has been analysed
        self._latest: tuple[Scene, Box] | None = None  # the last analysed frame
        self._look: tuple[str, float] | None = None  # of the last segment's end

    def push(self, features: Features, scene: Scene) -> None:
        """Take frames, which `decide` then gives their panes."""
        times, sampled = features.times.tolist(), features.sampled.tolist()
        pictures = [self._in_pixels(each) for each in features.pictures.tolist()]
        last = self._latest[1] if self._latest else pictures[0]
        keys = (
            (
                shot,
                bisect.bisect_right(self._breaks, time),
                [last, *pictures][bisect.bisect(sampled, at)],
            )
            for at, (shot, time) in enumerate(zip(features.shots.tolist(), times, strict=True))
        )
        # All shots with the same states are scored together.
        scored, start = cache(partial(_scored, scene)), 0
        for (shot, passed, picture), frames in itertools.groupby(keys):
            stop = start + len(list(frames))
            rows = slice(bisect.bisect_left(sampled, start), bisect.bisect_left(sampled, stop))
            other_bars = self._open and picture != self._open.segment.states.windows.picture
            if (shot, passed) != self._key or other_bars:
                self.close()
            self._key = shot, passed
            analysed = [at - start + len(self._waiting) for at in sampled[rows]]
            self._waiting += times[start:stop]
            if analysed:
                self._latest = scene.pick(slice(rows.stop - 1, rows.stop)), picture
            if analysed or self._open:
                self._advance(analysed, scene, scored, rows, picture)
            start = stop

    def close(self) -> None:
        """End the segment."""
        if self._waiting and self._latest:  # too short to hold an analysed frame
            scene, picture = self._latest
            self._advance([0], scene, partial(_scored, scene), slice(1), picture)
        if self._open:
            self._open.segment.is_closed, self._open = True, None

    def pose(self) -> list[list[Problem]]:
        """What can be decided now, segment by segment."""
        return [each.segment.pose() for each in self._unfinished]

    def release(self, policies: Sequence[Sequence[Policy]]) -> list[CropPath]:
        """The frames that are final, given each segment's policies."""
        pieces = []
        for (segment, _, constraints, shot), own in zip(self._unfinished, policies, strict=True):
            for each in segment.release(own, segment.states.entry_prices(self._look)):
                pieces.append(replace(constraints.enforce(each), shots=each.shots + shot))
            if segment.is_closed:
                self._look = segment.states.look(segment.layout)
        self._unfinished = [self._open] if self._open else []
        return pieces

    def joined(self, pieces: Sequence[CropPath]) -> CropPath:
        """The pieces as the next part of the whole path."""
        path = CropPath.join([self._empty, *pieces])
        self._empty = replace(self._empty, first_frame=path.first_frame + len(path))
        return path

    def _advance(
        self,
        analysed: list[int],
        scene: Scene,
        scored: Callable[[StateScorer], Scored],
        rows: slice,
        picture: Box,
    ) -> None:
        """Hand the waiting frames to the segment. `analysed` are those `rows` of the scene."""
        times, self._waiting = self._waiting, []
        if not self._open:
            self._open = self._begin(times[0], picture, scene.relevance)
            self._unfinished.append(self._open)
        ticks = {at: self._spec.tick(times[at]) for at in analysed}
        self._open.segment.push(times, ticks, scored(self._open.scorer).pick(rows))

    def _begin(self, time: float, picture: Box, relevance: Tensor) -> _Open:
        shot, passed = self._key
        end = [*self._breaks, math.inf][passed]
        own = [
            each for each in self._directions if each.during(shot, time, end) and each.start < end
        ]
        states = self._states_for(picture, *allowed_layouts(self._settings, own))
        constraints = Constraints(own, states)
        scorer = self._scorer_for(states, relevance.shape[1:], relevance.device)
        return _Open(Segment(states, constraints, self._empty), scorer, constraints, shot)

    def _in_pixels(self, shares: list[float]) -> Box:
        """A picture's corners as a box of even pixels, rounded inwards."""
        _, _, w, h = frame = self._empty.source.picture
        if self._settings.bars == "keep":
            return frame
        x1, y1, x2, y2 = (share * side / 2 for share, side in zip(shares, (w, h) * 2, strict=True))
        left, top = (2 * math.ceil(each) for each in (x1, y1))
        return Box(left, top, max(2 * int(x2) - left, 2), max(2 * int(y2) - top, 2))


def decide(planners: Sequence[PathPlanner], run: Run) -> list[list[CropPath]]:
    """Each planner's frames that are final now. All their shots are searched as one batch."""
    posed = [planner.pose() for planner in planners]
    solved = iter(solve([each for own in posed for segment in own for each in segment], run))
    return [
        planner.release([[each for _ in segment for each in next(solved)] for segment in own])
        for planner, own in zip(planners, posed, strict=True)
    ]


def _scored(scene: Scene, scorer: StateScorer) -> Scored:
    """Only the scores stay on the device."""
    scores, *others = scorer(scene)
    return Scored(scores, *on_cpu(*others))
