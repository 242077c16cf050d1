"""The search over one uncut stretch of video, which decides as it goes (early traceback)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .easing import reach
from .recursion import Moves, best_path
from .timing import Timing

Run = Callable[..., Tensor]  # as Model.run
# The states (T, 2, S, Y, X) allowed at these times, given the stretch's end; None for all.
Mask = Callable[[list[float], float], Tensor | None]

_RECENT = 0.5  # seconds averaged into the picture that is assumed to last
_SIZE_LASTS = 8.0  # further seconds for which the last size counts, so that padding is given up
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
        rules, rate = self._rules, self._rules.timing.rate
        scores, steps = torch.stack(self._scores[:seen]), self._steps[:seen]
        times = [each.time for each in steps]
        if rules.persistence and end == math.inf:
            # Otherwise a move would never pay for itself before the horizon.
            latest = scores[-max(1, round(_RECENT * rate)) :].mean(0)
            by_size = scores.amax((2, 3), keepdim=True).mean(0)
            scores = torch.cat([scores, latest.expand(rules.persistence, -1, -1, -1)])
            scores[-1] += by_size * (_SIZE_LASTS * rate)
            times += [times[-1] + step / rate for step in range(1, rules.persistence + 1)]
        length, windows = len(scores), scores[0].numel()
        spare = (0, 0) * 3 + (0, -length % _ROUND_UP)
        scores = F.pad(scores, spare)

        allowed = self._mask(times, end)
        if allowed is None:
            allowed = torch.ones(length, 2, 1, 1, 1, dtype=torch.bool)
        allowed = F.pad(allowed, (0, 0, *spare))
        allowed[: self._locked, 0] = False
        stay = rules.moves.cut.stay if rules.moves.cut else 0
        may_cut = torch.arange(len(scores)) + self._since_cut >= stay
        may_cut[:seen] &= torch.tensor([each.may_cut for each in steps])
        may_cut[seen:] &= steps[-1].may_cut
        # A step that may not move may not cut either.
        may_cut &= allowed[:, 0].flatten(1).any(1)
        problem = allowed, torch.tensor(length), torch.tensor(self._state), may_cut
        on_device = (each[None].to(scores.device) for each in problem)
        path = rules.run(best_path, scores[None], *on_device, moves=rules.moves)[0, :count].tolist()

        for _, cuts in path:
            self._since_cut = 1 if cuts else self._since_cut + 1
            self._locked = stay - 1 if cuts else max(self._locked - 1, 0)
        self._state = path[-1][0]
        del self._scores[:count], self._steps[:count]
        return [Decision(state % windows, bool(cuts)) for state, cuts in path]
