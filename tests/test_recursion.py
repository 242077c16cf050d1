"""The dynamic program against exhaustive enumeration."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from panscan_torch.cues.executor import Executor
from panscan_torch.search.moves import FORBIDDEN, Cut, Moves
from panscan_torch.search.recursion import BACK, HELD_BACK, HELD_ONWARD, MODES, ONWARD, best_moves
from panscan_torch.search.resumable import Search, SearchConfig, Step
from panscan_torch.search.solver import Problem, solve
from panscan_torch.search.timing import Timing

eighths = st.integers(0, 8).map(lambda n: n / 8)  # exact in binary, so totals compare exactly


HOLDS = HELD_ONWARD, HELD_BACK
WAY = {ONWARD: 1, BACK: -1, HELD_ONWARD: 1, HELD_BACK: -1}


def step_price(before, after, moves):
    """The price of one ordinary step between two (mode, size, row, column) states."""
    distances = [abs(a - b) for a, b in zip(before[1:], after[1:], strict=True)]
    turns = WAY[before[0]] != WAY[after[0]]
    if after[0] in HOLDS:
        return math.inf if any(distances) or turns else 0
    if any(d >= len(prices) for d, prices in zip(distances, moves.prices, strict=True)):
        return math.inf
    along = after[moves.axis + 1] - before[moves.axis + 1]
    if along * WAY[after[0]] < 0:
        return math.inf
    if distances[0] and max(before[1], after[1]) >= moves.zoomable:
        return math.inf
    travel = sum(prices[d] for d, prices in zip(distances, moves.prices, strict=True))
    return travel + moves.moving + moves.start * (before[0] != after[0]) + moves.turn * turns


def cut_price(before, after, may_cut, moves):
    """The price of a cut or a change of layout, from one hold to another."""
    if before[0] not in HOLDS or after[0] not in HOLDS:
        return math.inf
    if before[1] != after[1]:
        return moves.cut.layout if may_cut[1] else math.inf
    far = abs(after[moves.axis + 1] - before[moves.axis + 1]) >= moves.cut.gap
    return moves.cut.price if far and may_cut[0] else math.inf


def every_path(states, before, step, length, may_cut, moves):
    """All (price, [(state, opens with a cut), ...]) from `step` on."""
    if step == length:
        yield 0, []
        return
    cut = moves.cut
    for state in states:
        options = [(step_price(before, state, moves), [(state, 0)])]
        if cut and step + cut.stay <= length:
            price = cut_price(before, state, may_cut[step], moves)
            options.append((price, [(state, 1)] + [(state, 0)] * (cut.stay - 1)))
        for price, part in options:
            if price < math.inf:
                for rest, path in every_path(
                    states, state, step + len(part), length, may_cut, moves
                ):
                    yield price + rest, part + path


@st.composite
def problems(draw):
    shapes = [(4, (1, 1, 3)), (3, (2, 1, 3)), (2, (2, 2, 2)), (3, (1, 3, 2)), (5, (1, 1, 2))]
    shapes += [(2, (3, 1, 2)), (4, (3, 1, 1))]
    steps, grid = draw(st.sampled_from(shapes))
    prices = tuple((0.0, *draw(st.lists(eighths, max_size=2))) for _ in range(3))
    cuts = st.builds(Cut, eighths, st.integers(2, 3), st.integers(1, 2), eighths)
    moves = Moves(
        prices,
        draw(eighths),
        draw(eighths),
        draw(st.none() | cuts),
        draw(st.integers(1, 2)),
        draw(eighths),
        draw(st.integers(1, grid[0])),
    )
    rng = torch.Generator().manual_seed(draw(st.integers(0, 10**6)))
    scores = torch.randint(-24, 24, (1, steps, *grid), generator=rng) / 8
    allowed = torch.rand(1, steps, 2, *grid, generator=rng) > draw(st.sampled_from([0, 0.3]))
    return Problem(scores, allowed, torch.rand(1, steps, 2, generator=rng) > 0.2, moves, steps)


def path_from(state, policy, moves):
    path = []
    while len(path) < len(policy):
        state, cuts = policy.after(state, len(path))
        path += [(state, cuts)] + [(state, False)] * (moves.stay - 1) * cuts
    return path


def best_path(problem, policy):
    return path_from(policy.opening([0] * problem.grid[0]), policy, problem.moves)


@given(problems(), st.data())
def test_the_path_is_one_of_the_best_of_all_paths(problem, data):
    scores, allowed, may_cut, moves, length = problem
    ((policy,),) = solve([problem], Executor().run)
    states = list(itertools.product(MODES, *map(range, problem.grid)))
    gains = (scores[0, :, None] - FORBIDDEN * ~allowed[0, :, [0, 0, 1, 1]]).numpy()
    entry = [data.draw(eighths) for _ in range(problem.grid[0])]
    holds, anywhere = [s for s in states if s[0] in HOLDS], data.draw(st.sampled_from(states))
    starts = [
        (holds, policy.opening(entry)),
        ([anywhere], anywhere),
        ([(way, *anywhere[1:]) for way in HOLDS], policy.either_way(anywhere)),
    ]
    for firsts, chosen in starts:
        totals = {
            (first, *path): sum(gains[t][state] for t, (state, _) in enumerate(path))
            - (price + entry[first[1]])
            for first in firsts
            for price, path in every_path(states, first, 0, length, may_cut[0].tolist(), moves)
        }
        assert totals[chosen, *path_from(chosen, policy, moves)] == max(totals.values())


def random_problem(steps=90, grid=(2, 1, 20), prices=(0, 0.1, 0.3), gap=6, device="cpu"):
    rng = torch.Generator().manual_seed(1)
    scores = torch.rand(1, steps, *grid, generator=rng) - 0.9  # mostly worse than any padding
    allowed = torch.ones(1, steps, 2, 1, 1, 1, dtype=torch.bool)
    moves = Moves(((0, 0.2), (0,), prices), 0.2, 0.01, Cut(0.1, 4, gap, 0.3), zoomable=2)
    return Problem(scores.to(device), allowed, allowed[..., 0, 0, 0], moves, steps)


def test_other_lengths_grids_and_prices_share_a_batch_and_keep_their_paths_on_any_device(device):
    shapes = [(60,), (31, (3, 1, 9), (0, 0.02), 3), (1,), (45, (2, 1, 33), (0, 0, 0.01, 0.02), 12)]
    calls = []

    def run(function, *tensors, **constants):
        calls.append(function)
        return function(*tensors, **constants)

    together = solve([random_problem(*each, device=device) for each in shapes], run)
    assert len(calls) == 1
    for shape, (policy,) in zip(shapes, together, strict=True):
        problem = random_problem(*shape)
        path = best_path(problem, policy)
        assert path == best_path(problem, solve([problem], run)[0][0])
        assert any(cuts for _, cuts in path) or problem.moves.cut.gap != 3


def test_the_recursion_never_reads_a_value_back():
    *tensors, moves, length = problem = random_problem()
    rules = moves.rules(problem.grid)
    tensors.insert(2, torch.tensor([length]))
    tensors.append(torch.tensor([moves.row(rules)]))
    on_meta = (each.to("meta") for each in tensors)  # which has no values to read
    assert best_moves(*on_meta, rules).shape == (1, 92, 4, 2, 1, 20)


FREE = SimpleNamespace(
    allowed=lambda times, last: np.ones((len(times), 2, 1, 1, 1), bool),
    charge=lambda scores, times: None,
)


def decide(scores, moves, timing, chunk):
    search, posed = Search(SearchConfig(moves, timing, 0), FREE), []
    for part in scores.split(chunk):
        search.push(part, [Step(0.0)] * len(part))
        posed.append(search.pose())
    solved = (each for own in [*posed, search.pose(0)] for each in solve(own, Executor().run))
    return [step for own in solved for policy in own for step in search.follow(policy, [0, 0])]


@pytest.mark.parametrize(("stride", "horizon"), [(1, 0), (3, 0), (1, 5), (4, 9)])
def test_early_tracebacks_join_up_however_the_scores_arrive(stride, horizon):
    scores, _, _, moves, _ = random_problem()
    timing = Timing(6, 0, stride, horizon)
    decisions = decide(scores[0], moves, timing, chunk=7)
    assert decisions == decide(scores[0], moves, timing, chunk=90)
    for step, (before, after) in enumerate(itertools.pairwise(decisions), 1):
        if after.opens_with_cut:
            assert len({each.window for each in decisions[step : step + 4]}) == 1
        else:
            assert abs(before.window % 20 - after.window % 20) <= 2


def test_a_long_lookahead_finds_the_path_of_the_full_traceback():
    scores, _, _, moves, _ = random_problem()
    moves = Moves(moves.prices, moves.start, moves.moving, zoomable=2)
    full = decide(scores[0], moves, Timing(6, 0, None), chunk=7)
    assert decide(scores[0], moves, Timing(6, 0, 5, 50), chunk=7) == full
    assert decide(scores[0], moves, Timing(6, 0, 1, 0), chunk=7) != full


def test_a_state_that_is_forbidden_for_an_hour_does_not_overflow():
    scores, allowed = torch.zeros(1, 1500, 1, 1, 2), torch.zeros(1, 1500, 2, 1, 1, 2).bool()
    allowed[:, :, 1, 0, 0, 1] = True
    problem = Problem(scores, allowed, allowed[..., 0, 0, 0], Moves(((0,), (0,), (0,))), 1500)
    ((policy,),) = solve([problem], Executor().run)
    assert {state[1:] for state, _ in best_path(problem, policy)} == {(0, 0, 1)}
    stuck = path_from((HELD_BACK, 0, 0, 0), policy, problem.moves)
    assert {state[1:] for state, _ in stuck} == {(0, 0, 0)}
