"""The search over one uncut stretch of video, which decides as it goes (early traceback)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .easing import as_eased, reach
from .recursion import HELD_BACK, HELD_ONWARD, Moves, best_path
from .timing import Timing

Run = Callable[..., Tensor]  # as Model.run
# The states (T, 2, S, Y, X) allowed at these times, given the stretch's end; None for all.
Mask = Callable[[list[float], float], Tensor | None]

_RECENT = 0.5  # seconds averaged into the picture that is assumed to last
_SIZE_LASTS = 8.0  # further seconds for which the last size counts, so that padding is given up
_RESTED = 2.0  # seconds of a decided hold, after which a pan either way is no turning back
_SETTLED = 2.5  # times the price of a start then, or small gains would add up to a creep
_LONG_HOLD, _ROOTED = 4.0, 8.0  # likewise after these seconds, so that a passer-by moves nothing
_TOO_LATE = 1.0  # seconds before the end
_NO_TIME = 0.3  # weight of a step that leaves no time for a proper move
_ROUND_UP = 6  # steps; problems of one shape can share a batch


class Step(NamedTuple):
    time: float
    may_cut: bool = True


class Decision(NamedTuple):
    window: int  # flat index into (S, Y, X)
    opens_with_cut: bool


@dataclass(frozen=True)
class Rules:
    moves: Moves
    timing: Timing
    persistence: int  # steps for which the latest picture is assumed to last
    run: Run


class Search:
    """Push scores, take decisions, flush.

    Each traceback solves the undecided steps afresh from the last decided state, so two
    tracebacks always join, and how the scores were split into pushes makes no difference.
    """

    def __init__(self, rules: Rules, mask: Mask) -> None:
        self._rules, self._mask = rules, mask
        self._scores: list[Tensor] = []
        self._steps: list[Step] = []
        self._state = -1
        self._since_move = math.inf  # steps; endless if there was none since the last cut
        self._since_cut = 0  # steps since the stretch began or last cut
        self._locked = 0  # steps for which a cut's new position must still be held

    def push(self, scores: Tensor, steps: list[Step]) -> list[Decision]:
        """Take the gains (T, S, Y, X) of further steps, and return those now decided."""
        self._scores += scores.unbind()
        self._steps += steps
        timing, decisions = self._rules.timing, []
        while timing.stride is not None:
            # No frame can be eased until its neighbours are decided, so the first wait is free.
            count = timing.stride + (reach(timing.radius) if self._state < 0 else 0)
            if len(self._scores) < count + timing.horizon:
                break
            decisions += self._decide(count, count + timing.horizon, math.inf)
        return decisions

    def flush(self, end: float) -> list[Decision]:
        """Decide the rest, given the time of the last frame."""
        count = len(self._scores)
        return self._decide(count, count, end) if count else []

    def _decide(self, count: int, seen: int, end: float) -> list[Decision]:
        rules = self._rules
        scores = as_eased(torch.stack(self._scores[:seen]), rules.timing.radius)
        steps = self._steps[:seen]
        if rules.persistence and end == math.inf:
            scores, steps = self._prolonged(scores, steps)
        length, windows = len(scores), scores[0].numel()
        stay = rules.moves.cut.stay if rules.moves.cut else 0
        two_people, step = torch.tensor([each.may_cut for each in steps]), torch.arange(length)
        may_cut = two_people & (step + self._since_cut >= stay)

        start, moves = [self._state] * 2, rules.moves
        left = (length if end < math.inf else math.inf) - step
        # Where it is too early or too late to cut, the window should not whip across instead.
        no_time = two_people & (~may_cut | (left < stay)) & bool(stay)
        if self._state >= 0 and self._since_move >= _RESTED * rules.timing.rate:
            start = [self._state % windows + mode * windows for mode in (HELD_ONWARD, HELD_BACK)]
            held = min(self._since_move, self._since_cut) / rules.timing.rate
            moves = replace(moves, start=moves.start * (_SETTLED if held < _LONG_HOLD else _ROOTED))
            if rules.persistence:  # nor should it set off just before the end
                no_time |= left <= _TOO_LATE * rules.timing.rate
        weights = torch.where(no_time, _NO_TIME, 1.0).view(-1, 1, 1, 1)
        scores = scores * weights.to(scores.device, non_blocking=True)

        allowed = self._mask([each.time for each in steps], end)
        if allowed is None:
            allowed = torch.ones(length, 2, 1, 1, 1, dtype=torch.bool)
        spare = (0, -length % _ROUND_UP)
        scores, allowed = F.pad(scores, (0, 0) * 3 + spare), F.pad(allowed, (0, 0) * 4 + spare)
        allowed[: self._locked, 0] = False
        # A step that may not move may not cut either.
        may_cut = F.pad(may_cut, spare) & allowed[:, 0].flatten(1).any(1)
        problem = allowed, torch.tensor(length), torch.tensor(start), may_cut
        on_device = (each[None].to(scores.device, non_blocking=True) for each in problem)
        path = rules.run(best_path, scores[None], *on_device, moves=moves)[0, :count].tolist()

        for state, cuts in path:
            holds = state // windows >= HELD_ONWARD
            self._since_move = math.inf if cuts else self._since_move + 1 if holds else 0
            self._since_cut = 1 if cuts else self._since_cut + 1
            self._locked = stay - 1 if cuts else max(self._locked - 1, 0)
        self._state = path[-1][0]
        del self._scores[:count], self._steps[:count]
        return [Decision(state % windows, bool(cuts)) for state, cuts in path]

    def _prolonged(self, scores: Tensor, steps: list[Step]) -> tuple[Tensor, list[Step]]:
        """The latest picture lasts, or a move would never pay for itself before the horizon."""
        more, rate, last = self._rules.persistence, self._rules.timing.rate, steps[-1]
        latest = scores[-max(1, round(_RECENT * rate)) :].mean(0)
        by_size = scores.amax((2, 3), keepdim=True).mean(0)
        scores = torch.cat([scores, latest.expand(more, -1, -1, -1)])
        scores[-1] += by_size * (_SIZE_LASTS * rate)
        return scores, steps + [last._replace(time=last.time + (n + 1) / rate) for n in range(more)]
