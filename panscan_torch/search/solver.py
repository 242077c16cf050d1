"""The look-aheads of any shots and aspects, solved in as few batches as their shapes allow."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..cues.executor import to_device
from .moves import Grid, Moves, fixed
from .recursion import HELD_BACK, HELD_ONWARD, best_moves, unpacked

Run = Callable[..., Tensor]  # as Executor.run
State = tuple[int, ...]  # mode, layout, row, column

MOST_WINDOWS = 1 << 14  # at one step of a batch, which bounds its memory
_ROUND_UP = 6  # steps; batches of one shape can be merged with other videos'
_SHORT = 64  # steps, up to which padding a look-ahead costs less than a batch of its own


class Problem(NamedTuple):
    """W look-aheads of T steps, as `best_moves` takes them. Only `scores` is on the device."""

    scores: Tensor
    allowed: Tensor
    may_cut: Tensor
    moves: Moves
    decides: int  # steps of each that are to be decided

    @property
    def grid(self) -> Grid:
        return tuple(self.scores.shape[2:])


class Policy:
    """The best way on from every state, for the first steps of one look-ahead."""

    def __init__(self, totals: np.ndarray, pointers: np.ndarray, grid: Grid) -> None:
        self._totals, self._pointers, self.grid = totals, pointers, grid

    def __len__(self) -> int:
        return len(self._pointers)

    def opening(self, entry: Sequence[float]) -> State:
        """The best hold to start from, given a price for each layout."""
        holds = self._totals[HELD_ONWARD:, *map(slice, self.grid)]
        holds = holds - np.array([fixed(price) for price in entry])[:, None, None]
        last_best = holds.size - 1 - holds.ravel()[::-1].argmax()  # as the recursion breaks ties
        way, *window = map(int, np.unravel_index(last_best, holds.shape))
        return HELD_ONWARD + way, *window

    def either_way(self, state: State) -> State:
        """The better of the two holds of a window."""
        return max(((way, *state[1:]) for way in (HELD_BACK, HELD_ONWARD)), key=self._totals.item)

    def after(self, state: State, step: int) -> tuple[State, bool]:
        """The state at `step`, given that before it, and whether it opens with a cut."""
        plain, index = divmod(self._pointers.item(step, *state), self._totals.size)
        return tuple(map(int, np.unravel_index(index, self._totals.shape))), not plain


def solve(problems: Sequence[Problem], run: Run) -> list[list[Policy]]:
    """Each problem's policies."""
    found: dict[int, list[Policy]] = {}
    for batch in _batches(problems):
        found.update(zip(batch, _solved([problems[at] for at in batch], run), strict=True))
    return [found[at] for at in range(len(problems))]


def _batches(problems: Sequence[Problem]) -> Iterator[list[int]]:
    kinds = defaultdict[object, list[int]](list)
    for at, each in enumerate(problems):
        *rules, reaches = each.moves.rules(each.grid)
        # Grids that extend along both axes are too large to pad.
        shape = each.grid if min(each.grid[1:]) > 1 else tuple(map(bool, reaches))
        kinds[*rules, shape, (each.scores.shape[1] // _SHORT).bit_length()].append(at)
    for alike in kinds.values():
        batch: list[int] = []
        windows = 0
        for at in alike:
            more = len(problems[at].scores) * math.prod(problems[at].grid)
            if batch and windows + more > MOST_WINDOWS:
                yield batch
                batch, windows = [], 0
            batch.append(at)
            windows += more
        yield batch


def _solved(problems: list[Problem], run: Run) -> Iterator[list[Policy]]:
    own_rules = [each.moves.rules(each.grid) for each in problems]
    reaches = zip(*(each.reaches for each in own_rules), strict=True)
    rules = own_rules[0]._replace(reaches=tuple(map(max, reaches)))
    rows = [each for each in problems for _ in range(len(each.scores))]
    masks = [each.allowed for each in problems]
    if any(mask.shape[3:].numel() > 1 for mask in masks):
        masks = [each.allowed.expand(-1, -1, -1, *each.grid) for each in problems]
    scores = _padded([each.scores for each in problems], -math.inf)
    others = (
        _padded(masks, True),
        torch.tensor([each.scores.shape[1] for each in rows]),
        _padded([each.may_cut for each in problems], False),
        torch.tensor([each.moves.row(rules) for each in rows]),
    )
    on_device = (to_device(each, scores.device) for each in others)
    result = run(best_moves, scores, *on_device, rules=rules)
    totals, pointers = unpacked(result[:, : 2 + max(each.decides for each in problems)].cpu())
    tables = zip(totals.numpy(), pointers.numpy(), strict=True)
    for each in problems:
        own = (next(tables) for _ in range(len(each.scores)))
        yield [Policy(start, steps[: each.decides], each.grid) for start, steps in own]


def _padded(parts: list[Tensor], fill: float) -> Tensor:
    """(W, T, ...) tensors joined along the first dimension, and padded along the others."""
    length, *rest = map(max, zip(*(each.shape[1:] for each in parts), strict=True))
    counts = [len(each) for each in parts]
    whole = parts[0].new_full((sum(counts), length + -length % _ROUND_UP, *rest), fill)
    for rows, each in zip(whole.split(counts), parts, strict=True):
        rows[tuple(map(slice, each.shape))] = each
    return whole
