"""A run of frames with no cut in the source: its steps in the search, and its frames' panes."""

import itertools
import math
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from ..croppath import CropPath, Layout
from .easing import ease, nearest_step, reach
from .follower import Follower
from .resumable import Decision, Limits, Search, Step
from .scores import Scored
from .solver import Policy, Problem
from .states import States

_LONGEST_GAP = 3.0  # seconds between two frames that count as steps; a frozen screen needs no more
_ELSEWHERE = 0.6  # windows away, from where another framing counts as a rival
_PANES_AHEAD = 3.0  # seconds that the panes of a split look ahead


class Framing(NamedTuple):
    """What was decided for one step."""

    layout: Layout
    panes: Tensor  # (n, 4) x, y, w, h
    places: Tensor | None  # (n, 4); None for the layout's usual ones
    opens_with_cut: bool
    kept: float  # and `margin`, as in CropPath
    margin: float


class Segment:
    """The search steps through even ticks of the clock, whatever the frames' own times are.

    `template` is an empty path that gives the source and the aspect.
    """

    def __init__(self, states: States, limits: Limits, template: CropPath) -> None:
        self.states, self._timing, self._template = states, states.config.timing, template
        self._search = Search(states.config, limits)
        self.is_closed = False  # no more frames will come
        self.layout = 0  # of the last decided step
        self._steps = 0  # pushed so far
        self._offset = 0  # the tick of step 0, plus any ticks skipped since
        self._frames: list[tuple[float, int]] = []  # waiting: time, and the offset at that time
        self._undecided: deque[tuple[Tensor, Tensor]] = deque()  # each step's `kept` and `panes`
        self._forgotten = 0  # steps that no waiting frame needs
        self._decided: list[Framing] = []
        self._follower: Follower | None = None

    def push(self, times: list[float], ticks: dict[int, int], scored: Scored) -> None:
        """Take frames, the ticks of those analysed (by index), and their scores.

        The first call must have an analysed frame.
        """
        rate = self._timing.rate
        if not self._steps:
            self._offset = next(iter(ticks.values()))
        rows: list[int] = []
        step_times: list[float] = []
        for index, time in enumerate(times):
            if index in ticks:
                # Where frames are sparser than ticks, one frame stands for several steps.
                repeats = max(ticks[index] - self._offset - self._steps + 1, 1)
                repeats = min(repeats, max(round(_LONGEST_GAP * rate), 1))
                self._steps += repeats
                self._offset = ticks[index] - self._steps + 1
                rows += [rows[-1] + 1 if rows else 0] * repeats
                step_times += [time - back / rate for back in reversed(range(repeats))]
            self._frames.append((time, self._offset))
        if len(rows) > len(ticks):
            scored = scored.pick(torch.tensor(rows))
        if rows:
            self._undecided += zip(scored.kept, scored.panes, strict=True)
            steps = list(map(Step, step_times, scored.may_cut.bool().tolist()))
            self._search.push(scored.scores / rate, steps)

    def pose(self) -> list[Problem]:
        """What can be decided now."""
        end = self._frames[-1][0] if self._frames else 0
        return self._search.pose(end if self.is_closed else math.inf)

    def release(self, policies: Iterable[Policy], entry: list[float]) -> list[CropPath]:
        """The frames that are final, given the policies of what was posed."""
        self._record([step for each in policies for step in self._search.follow(each, entry)])
        return self._release(self.is_closed)

    def _record(self, decisions: list[Decision]) -> None:
        if not decisions:
            return
        windows, layouts = self.states.windows, self.states.layouts
        kept = torch.stack([each[0] for each in itertools.islice(self._undecided, len(decisions))])
        chosen = torch.tensor([each.window for each in decisions])
        own = kept.flatten(1).gather(1, chosen[:, None])[:, 0]
        # Rivals are windows of the same size, which the search could have taken at no price.
        positions = (windows.boxes[0, ..., :2] / windows.boxes[0, ..., 2:]).flatten(0, 1).float()
        indices, places = chosen // len(positions), chosen % len(positions)
        rivals = torch.cdist(positions[places], positions, p=float("inf")) > _ELSEWHERE
        rival = (kept[torch.arange(len(kept)), indices].flatten(1) * rivals).amax(1)
        margins = (own - rival).where(rivals.any(1) & (indices == 0), torch.nan).tolist()
        boxes = windows.boxes.flatten(0, 2)
        for (window, cuts), *figures in zip(
            decisions, own.clamp(0, 1).tolist(), margins, strict=True
        ):
            self.layout = window // len(positions)
            split = self.layout - len(layouts.scales)
            if split < 0:
                layout = Layout.WHOLE if layouts.name(self.layout) == "whole" else Layout.CROP
                self._decided.append(Framing(layout, boxes[window, None], None, cuts, *figures))
                self._follower = None
            else:
                self._decided.append(Framing(*self._split_panes(split), figures[0], torch.nan))
            self._undecided.popleft()

    def _split_panes(self, index: int) -> tuple[Layout, Tensor, Tensor, bool]:
        states, timing = self.states, self._timing
        split = states.layouts.splits[index]
        if self._follower is None or self._follower.split != split:
            still = states.config.still
            self._follower = Follower(split, states.windows.picture, self._template.aspect, still)
        # No further than the search is sure to have seen, so that chunking changes nothing.
        seen = round(_PANES_AHEAD * timing.rate)
        seen = seen if timing.stride is None else min(seen, timing.horizon + 1)
        ahead = [each[1][index, : split.panes] for each in itertools.islice(self._undecided, seen)]
        panes, cuts = self._follower.step(torch.stack(ahead))
        return split.layout, panes, self._follower.places, cuts

    def _release(self, last: bool) -> list[CropPath]:
        """Ease the frames whose neighbouring steps are decided."""
        radius, decided = self._timing.radius, self._decided
        waiting = self._frames if decided else []
        times, offsets = torch.tensor(waiting, dtype=torch.float64).view(-1, 2).unbind(1)
        at = times * self._timing.rate - offsets - self._forgotten  # in steps
        ready = len(times) if last else int((nearest_step(at) + reach(radius) < len(decided)).sum())
        if not ready:
            return []
        times, at = times[:ready], at[:ready]
        del self._frames[:ready]

        starts = [0, *(step for step, each in enumerate(decided) if each.opens_with_cut and step)]
        run_of = torch.bucketize(at + 0.01, torch.tensor(starts[1:]), right=True)
        pieces = [
            self._eased(decided[start:stop], times[run_of == run], at[run_of == run] - start)
            for run, (start, stop) in enumerate(itertools.pairwise([*starts, len(decided)]))
            if (run_of == run).any()
        ]
        unneeded = max(min(int(at[-1]), len(decided)) - reach(radius) - 1, 0)
        del decided[:unneeded]
        self._forgotten += unneeded
        return pieces

    def _eased(self, run: list[Framing], times: Tensor, at: Tensor) -> CropPath:
        """The frames of a run of steps with no cut, at fractional step numbers."""
        steps = torch.stack([each.panes.flatten() for each in run])
        panes = self.states.windows.confine(
            ease(steps, at, self._timing.radius).view(len(at), -1, 4)
        )
        figures = torch.tensor([(each.kept, each.margin) for each in run])
        kept, margin = figures[nearest_step(at).clamp(0, len(run) - 1)].unbind(1)
        source, aspect = self._template.source, self._template.aspect
        # Crop files store hundredths exactly, so a render from one is the same render.
        panes = panes.round(decimals=2)
        path = CropPath.from_panes(panes, run[0].layout, source, aspect, times, run[0].places)
        return replace(path, kept=kept, margin=margin)
