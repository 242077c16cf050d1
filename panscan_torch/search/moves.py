"""What may happen between two steps of the search, and its prices in fixed point."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

from torch import Tensor

RESOLUTION = 2.0**-18  # scores and prices are rounded to multiples of this
FORBIDDEN = 2.0**13  # price of a step outside the mask; finite, so that some path always exists
POINTER_BITS = 22
_INFINITE = 2.0**21  # a sum of three such still fits in 64 bits

Grid = tuple[int, ...]  # layouts, rows, columns


def fixed(price: float) -> int:
    """In fixed point, with room for a pointer below it."""
    return round(min(max(price, -_INFINITE), _INFINITE) / RESOLUTION) << POINTER_BITS


@dataclass(frozen=True)
class Cut:
    """A jump inside a shot from one hold to another, which then lasts at least `stay` steps."""

    price: float  # of a jump within one layout
    stay: int  # 2 or more
    gap: int  # least length of such a jump along the main axis, in cells
    layout: float  # price of a jump to anywhere in another layout


class Rules(NamedTuple):
    """What all sequences of a batch have in common. The fields are those of `Moves`."""

    axis: int
    stay: int  # 0 where there are no cuts
    zoomable: int
    reaches: tuple[int, ...]  # the longest move along each axis, in cells


@dataclass(frozen=True)
class Moves:
    # For size, row and column: the price of moving 0, 1, 2... cells. Longer moves are barred.
    prices: tuple[tuple[float, ...], tuple[float, ...], tuple[float, ...]]
    start: float = 0.0  # leaving a hold, or turning round
    moving: float = 0.0  # each step outside a hold
    cut: Cut | None = None
    axis: int = 2  # the main one, which pans have a direction on: 1 for rows, 2 for columns
    turn: float = 0.0  # beyond `start`, for a pan against the last pan
    zoomable: int = 1  # the first so many layouts are sizes that the window can zoom between

    @property
    def stay(self) -> int:
        return self.cut.stay if self.cut else 0

    def rules(self, grid: Grid) -> Rules:
        counts = zip(self.prices, (self.zoomable, *grid[1:]), strict=True)
        reaches = tuple(min(len(prices), count) - 1 for prices, count in counts)
        return Rules(self.axis, self.stay, self.zoomable, reaches)

    def row(self, rules: Rules) -> list[int]:
        """The fields of `Prices`, as one sequence's row of a batch's table."""
        cut = self.cut or Cut(0, 0, 0, 0)
        prices = [self.start, self.moving, self.turn, cut.price, cut.layout]
        for own, reach in zip(self.prices, rules.reaches, strict=True):
            prices += [*own, *[math.inf] * reach][: reach + 1]
        return [cut.gap, *map(fixed, prices)]


class Prices(NamedTuple):
    """The `Moves` of B sequences, each (B, 1, 1, 1)."""

    gap: Tensor
    start: Tensor
    moving: Tensor
    turn: Tensor
    cut: Tensor
    layout: Tensor
    distances: tuple[Tensor, ...]  # for each axis, (reach + 1, B, 1, 1, 1)

    @classmethod
    def of(cls, table: Tensor, rules: Rules) -> Self:
        columns = table.T[..., None, None, None]
        gap, start, moving, turn, cut, layout = columns[:6]
        distances = columns[6:].split([reach + 1 for reach in rules.reaches])
        return cls(gap, start, moving, turn, cut, layout, distances)
