"""The dynamic program of Eqs. 6 and 7, as batched max-plus operations.

A state is a mode, a layout, a row and a column. A layout is a size of window, or a split of the
output into panes. The mode says whether the window pans or holds, and which way it pans or last
panned.

The paper runs forwards in time and traces back. Running backwards finds an equally good path from
every state at once, so no stretch of a video has to wait for the stretch before it.

Totals are fixed-point integers whose low bits name the state that they lead to. One vectorised
maximum then gives both the best total and its pointer, and every device and batch finds the same
path.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .moves import FORBIDDEN, POINTER_BITS, RESOLUTION, Prices, Rules, fixed

MODES = ONWARD, BACK, HELD_ONWARD, HELD_BACK = 0, 1, 2, 3
_MOVING, _HOLDING = slice(HELD_ONWARD), slice(HELD_ONWARD, None)

_POINTER_MASK = (1 << POINTER_BITS) - 1
_IMPOSSIBLE = fixed(-math.inf)
_WORST = _IMPOSSIBLE // 2  # of the totals that are possible
_BLOCK = 32  # steps held at full width at once, where no cut sets the number


def best_moves(
    scores: Tensor, allowed: Tensor, lengths: Tensor, may_cut: Tensor, table: Tensor, rules: Rules
) -> Tensor:
    """The best next state from every state, for B sequences, without synchronising the device.

    scores:  (B, T, S, Y, X) gain of each window at each step; -inf for one that a sequence lacks
    allowed: (B, T, 2, S, Y, X) bool, for moving and for holding; S, Y and X may be 1
    lengths: (B,) steps that count
    may_cut: (B, T, 2) bool, steps that may open with a cut within a layout, and to another
    table:   (B, P) each sequence's `Moves.row`

    Returns (B, 2 + T, 4, S, Y, X) int32, for `unpacked`.
    """
    batch, length, *grid = scores.shape
    states, block = len(MODES) * math.prod(grid), rules.stay or _BLOCK
    if 2 * states > _POINTER_MASK:
        raise ValueError(f"{states} states are more than a pointer can name")
    prices, steps = Prices.of(table, rules), torch.arange(length, device=scores.device)
    absent = scores[:, 0].isneginf()
    ended = (steps >= lengths[:, None])[:, :, None, None, None, None]
    no_cut = ~(may_cut & (steps + rules.stay <= lengths[:, None])[..., None])
    no_cut = no_cut.permute(2, 1, 0)[..., None, None, None]
    # Of equal totals the highest name wins: no cut before a cut, and a hold before a pan.
    index = torch.arange(states, device=scores.device).view(-1, 1, *grid)
    names = index + states - torch.stack([prices.moving] * 2 + [0 * prices.moving] * 2)
    value_bits = torch.where(absent, 0, ~_POINTER_MASK)

    # From the state before each step of a block; until it is overwritten, of the next block.
    totals = table.new_zeros(block, len(MODES), batch, *grid)
    later_gains = torch.zeros_like(totals[:, HELD_ONWARD])
    step = _Step(totals, value_bits, prices, rules)
    result = scores.new_empty((batch, 2 + length, len(MODES), *grid), dtype=torch.int32)
    for begin in reversed(range(0, length, block)):
        span = slice(begin, min(begin + block, length))
        gains = _gains(scores[:, span], allowed[:, span], ended[:, span])
        size, cuts = len(gains), None
        if rules.stay:
            held = torch.cat([gains[:, 1], later_gains])
            stays, later_gains = held[:-1].unfold(0, block, 1).sum(-1), held[:block]
            landings = (totals[:size, _HOLDING] & value_bits) + index[_HOLDING]
            landings = (landings.amax(1) + stays).masked_fill_(absent, _IMPOSSIBLE)
            cuts = _jumps(landings, no_cut[:, span], prices, rules.axis)
        gains = (gains.repeat_interleave(2, 1) + names).masked_fill_(absent, _IMPOSSIBLE)
        for row in reversed(range(size)):
            step.back_to(row, gains[row], None if cuts is None else cuts[row])
        result[:, span.start + 2 : span.stop + 2] = (totals[:size] & _POINTER_MASK).movedim(2, 0)
        totals.clamp_(min=_WORST)  # or a state that is long forbidden would overflow
    unpacked(result).totals.copy_(totals[0].movedim(1, 0) & ~_POINTER_MASK)
    return result


class Solution(NamedTuple):
    totals: Tensor  # (B, 4, S, Y, X) int64: the best that can be earned from each state
    # (B, T, 4, S, Y, X) the flat index of the next state, plus the number of states unless by a cut
    pointers: Tensor


def unpacked(result: Tensor) -> Solution:
    """Views of what `best_moves` returns, which is one tensor so that one copy fetches it."""
    totals = result[:, :2].flatten(1).view(torch.int64)
    return Solution(totals.unflatten(1, result.shape[2:]), result[:, 2:])


def _gains(scores: Tensor, allowed: Tensor, ended: Tensor) -> Tensor:
    """(T, 2, B, S, Y, X) fixed-point gains of moving and of holding."""
    gains = (scores / RESOLUTION).nan_to_num_(neginf=0).round_().long()[:, :, None] << POINTER_BITS
    gains = gains.sub((~allowed).long(), alpha=fixed(FORBIDDEN))
    return gains.masked_fill_(ended, 0).movedim(0, 2)


class _Slide:
    """Max-plus convolution along one axis: the best total within reach, less the move's price.

    It takes (4, B, S, Y, X) totals, of which it reads the two moving modes. On the main axis, each
    goes its own way.
    """

    def __init__(self, like: Tensor, axis: int, prices: Prices, rules: Rules) -> None:
        dim, reach = axis + 2, rules.reaches[axis]
        shape = list(like.shape)
        shape[dim] += 2 * reach
        padded = like.new_full(shape, _IMPOSSIBLE)
        self.input = padded.narrow(dim, reach, like.shape[dim])
        away, strides, first = prices.distances[axis], list(padded.stride()), 0
        if axis == rules.axis:
            first, strides[0] = reach * strides[dim], strides[0] - reach * strides[dim]
            self._prices = torch.stack([away, away.flip(0)], 1)
        else:
            self._prices = torch.cat([away[1:].flip(0), away])[:, None]
        size = len(self._prices), *like[_MOVING].shape
        self._shifted = padded.as_strided(size, (strides[dim], *strides), first)
        if axis == 0:  # only a cut leads to or from the other layouts
            layouts = torch.arange(like.shape[dim], device=like.device)
            shifts = torch.arange(-reach, reach + 1, device=like.device)[:, None]
            barred = (layouts.maximum(layouts + shifts) >= rules.zoomable) & (shifts != 0)
            self._prices = self._prices - barred[:, None, None, :, None, None] * _IMPOSSIBLE
        self._candidates = like.new_empty(size)

    def apply(self, out: Tensor) -> None:
        torch.sub(self._shifted, self._prices, out=self._candidates)
        torch.amax(self._candidates, 0, out=out)


class _Step:
    """Eqs. 6 and 7 for one step, on the rows of `totals` (block, 4, B, S, Y, X)."""

    def __init__(self, totals: Tensor, value_bits: Tensor, prices: Prices, rules: Rules) -> None:
        self._rows = [(each, each.unflatten(0, (2, 2)), each[_HOLDING]) for each in totals]
        self._value_bits = value_bits
        axes = [axis for axis, reach in enumerate(rules.reaches) if reach] or [2]
        self._slides = [_Slide(totals[0], axis, prices, rules) for axis in axes]
        self._pans = torch.empty_like(totals[0, _MOVING])
        self._outputs = [*(slide.input[_MOVING] for slide in self._slides[1:]), self._pans]
        self._entered, self._holds = self._slides[0].input, self._slides[0].input[_HOLDING]
        free, start, turn = 0 * prices.start, prices.start, prices.start + prices.turn
        # From each mode, to a pan in each direction.
        table = [free, turn, turn, free, start, turn, turn, start]
        self._setting_off = torch.stack(table).unflatten(0, (len(MODES), 2))

    def back_to(self, row: int, gains: Tensor, cuts: Tensor | None) -> None:
        """Fill a row from the one after it. `gains` (4, B, S, Y, X) carry their states' names."""
        later = self._rows[(row + 1) % len(self._rows)][0]
        totals, by_way, held = self._rows[row]
        torch.add(later & self._value_bits, gains, out=self._entered)
        for slide, out in zip(self._slides, self._outputs, strict=True):
            slide.apply(out)
        torch.amax(self._pans - self._setting_off, 1, out=totals)
        torch.maximum(by_way, self._holds, out=by_way)
        if cuts is not None:
            torch.maximum(held, cuts, out=held)


def _jumps(landings: Tensor, barred: Tensor, prices: Prices, axis: int) -> Tensor:
    """The best total on leaving each hold by a cut, less its price.

    `landings` (T, B, S, Y, X) is what a cut to each window earns, and the result broadcasts to it.
    """
    dim = axis + 2
    lines = landings.amax(7 - dim, keepdim=True)  # the best of each place on the main axis
    within = _best_beyond(lines, dim, prices.gap) - prices.cut
    across = _best_beyond(lines.amax(dim, keepdim=True), 2, 1) - prices.layout
    return within.masked_fill_(barred[0], _IMPOSSIBLE).maximum(
        across.masked_fill_(barred[1], _IMPOSSIBLE)
    )


def _best_beyond(values: Tensor, dim: int, gap: Tensor | int) -> Tensor:
    """At each place along `dim`, the largest value that is `gap` or more places away."""
    line = values.movedim(dim, -1)
    so_far = F.pad(torch.stack([line, line.flip(-1)]).cummax(-1).values, (1, 0), value=_IMPOSSIBLE)
    places = (torch.arange(1, line.shape[-1] + 1, device=line.device) - gap).clamp_(min=0)
    before, after = so_far.gather(-1, places.expand(2, *line.shape))
    return before.maximum(after.flip(-1)).movedim(-1, dim)
