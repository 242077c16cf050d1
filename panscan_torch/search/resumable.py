"""The search over one segment, which decides as it goes (the paper's early traceback)."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from ..cues.executor import to_device
from .easing import as_eased, reach
from .moves import Moves
from .recursion import HELD_ONWARD
from .solver import MOST_WINDOWS, Policy, Problem, State
from .timing import Timing

_RECENT = 0.5  # seconds averaged into the picture that is assumed to last
_LAYOUT_LASTS = 6.0  # further seconds for which the last layout is assumed to earn its mean score
_RESTED = 2.5  # seconds of a decided hold, after which the last pan's way is forgotten
_NO_TIME, _ENDING = 0.3, 0.6  # weights of a step that leaves no time for a proper move


class Limits(Protocol):
    """What directions ask of the steps at some times."""

    def allowed(self, times: list[float], last_frame: float) -> np.ndarray: ...

    def charge(self, scores: Tensor, times: list[float]) -> None: ...


class Step(NamedTuple):
    time: float
    may_cut: bool = True  # within a layout


class Decision(NamedTuple):
    window: int  # flat index into (S, Y, X)
    opens_with_cut: bool


@dataclass(frozen=True)
class SearchConfig:
    moves: Moves
    timing: Timing
    persistence: int  # steps for which the latest picture is assumed to last
    still: bool = False  # bars every move and cut


class Search:
    """Push scores, pose the look-aheads that they complete, and follow each one's policy.

    A look-ahead is solved afresh and followed from the last decided state, so two of them always
    join, and how the scores were split into pushes makes no difference.
    """

    def __init__(self, config: SearchConfig, limits: Limits) -> None:
        self._config, self._limits, self._stay = config, limits, config.moves.stay
        self._scores: list[Tensor] = []
        self._steps: list[Step] = []
        self._posed = 0  # steps before those
        self._state: State | None = None
        self._held = 0  # decided steps since the window last moved
        self._locked = 0  # steps for which a stay must still be held

    def push(self, scores: Tensor, steps: list[Step]) -> None:
        """Take the gains (T, S, Y, X) of further steps."""
        self._scores.append(scores)
        self._steps += steps

    def pose(self, end: float = math.inf) -> list[Problem]:
        """The look-aheads that are complete; all the rest too, given the time of the last frame."""
        timing, problems = self._config.timing, []
        while timing.stride is not None:
            # No frame can be eased until its neighbours are decided, so the first wait is free.
            count = timing.stride + (0 if self._posed else reach(timing.radius))
            if (complete := (len(self._steps) - timing.horizon) // count) < 1:
                break
            most = MOST_WINDOWS // self._scores[0].shape[1:].numel() if self._posed else 1
            number = min(complete, max(most, 1))
            problems.append(self._problem(number, count, count + timing.horizon, math.inf))
        if end < math.inf and self._steps:
            problems.append(self._problem(1, len(self._steps), len(self._steps), end))
        return problems

    def follow(self, policy: Policy, entry: list[float]) -> list[Decision]:
        """Decide the next look-ahead's steps. `entry` is the price of opening in each layout."""
        state, decisions = self._state or policy.opening(entry), []
        if self._held >= _RESTED * self._config.timing.rate:
            state = policy.either_way(state)
        _, rows, columns = policy.grid
        for step in range(len(policy)):
            state, cuts = (state, False) if self._locked else policy.after(state, step)
            mode, layout, row, column = state
            decisions.append(Decision((layout * rows + row) * columns + column, cuts))
            self._held = self._held + 1 if mode >= HELD_ONWARD else 0
            self._locked = self._stay - 1 if cuts else max(self._locked - 1, 0)
        self._state = state
        return decisions

    def _problem(self, number: int, count: int, seen: int, end: float) -> Problem:
        """`number` look-aheads of `seen` steps, each of which decides `count`."""
        config, stay, starts = self._config, self._stay, range(0, number * count, count)
        waiting = torch.cat(self._scores) if self._scores[1:] else self._scores[0]
        scores = waiting.unfold(0, seen, count)[:number].movedim(-1, 0)  # (T, W, S, Y, X)
        scores = as_eased(scores, config.timing.radius)
        steps = [self._steps[start : start + seen] for start in starts]
        if config.persistence and end == math.inf:
            scores, steps = self._prolonged(scores, steps)
        scores, length = scores.transpose(0, 1), len(scores)

        # A stay must fit between a cut and either end of the segment. Where none does, a change of
        # speaker counts for less, or the window would whip across instead. So does the end of a
        # long shot, where a pan would be cut short.
        step = np.arange(length)
        two_people = np.array([[each.may_cut for each in own] for own in steps])
        since = self._posed + np.add.outer(starts, step)
        left = length - step if end < math.inf else step + stay
        has_room = (since >= stay) & (left >= stay)
        ending = (left < stay) & (since > 4 * stay)
        weights = np.where(two_people & ~has_room, _NO_TIME, np.where(ending, _ENDING, 1))
        kept = to_device(torch.from_numpy(weights).float(), scores.device)[..., None, None, None]
        # The best of each layout stays, which leaves the choice of layout as it was.
        scores = scores.amax((3, 4), keepdim=True).lerp(scores, kept)

        masks = []
        for own, row in zip(steps, scores, strict=True):
            times = [each.time for each in own]
            self._limits.charge(row, times)
            masks.append(self._limits.allowed(times, end))
        allowed = np.stack(np.broadcast_arrays(*masks))
        allowed[:, :, 0] &= not config.still
        # A step that may not move may not cut either.
        has_room &= allowed[:, :, 0].any((2, 3, 4))
        may_cut = np.stack([has_room & two_people, has_room], 2)

        done = number * count
        self._scores, self._posed = [waiting[done:]], self._posed + done
        del self._steps[:done]
        return Problem(
            scores, torch.from_numpy(allowed), torch.from_numpy(may_cut), config.moves, count
        )

    def _prolonged(
        self, scores: Tensor, steps: list[list[Step]]
    ) -> tuple[Tensor, list[list[Step]]]:
        """Assume that the latest picture lasts, or no move would pay for itself in time."""
        more, rate = self._config.persistence, self._config.timing.rate
        latest = scores[-max(1, round(_RECENT * rate)) :].mean(0)
        by_layout = scores.amax((3, 4), keepdim=True).mean(0)
        scores = torch.cat([scores, latest.expand(more, *latest.shape)])
        scores[-1].add_(by_layout, alpha=_LAYOUT_LASTS * rate)
        return scores, [
            own + [Step(own[-1].time + (n + 1) / rate, own[-1].may_cut) for n in range(more)]
            for own in steps
        ]
