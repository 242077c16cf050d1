"""What is timed inside a Python process of its own. Each program prints a line of JSON."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

from panscan_torch import plan, render
from panscan_torch.config.options import build


def reframe(device: str, video: str, output: str) -> dict[str, float]:
    """The job that `panscan_torch.reframe` runs, which also times its stages."""
    from panscan_torch.config.infer import InferSettings
    from panscan_torch.pipeline.job import run

    keys = {"video": video, "output": output, "overwrite": True, "device": device}
    return run(build(InferSettings, keys)).stages


def halves(device: str, video: str, output: str) -> dict[str, float]:
    planning, path = _timed(lambda: plan(video, device=device))
    rendering, _ = _timed(lambda: render(video, path, output, overwrite=True, device=device))
    return {"plan": planning, "render": rendering}


def search(device: str) -> dict[str, Any]:
    """The recursion and a dense Viterbi, on 5 sizes, 3 rows and 51 columns, in four modes."""
    import torch

    from panscan_torch.cues.executor import Executor
    from panscan_torch.search.moves import Moves
    from panscan_torch.search.solver import Problem, solve

    steps, grid, reach = 240, (5, 3, 51), (1, 1, 8)
    # Multiples of 2⁻¹⁸, to which the recursion rounds, so that both add up the same numbers.
    random = torch.Generator().manual_seed(0)
    scores = (torch.randint(2**18, (steps, *grid), generator=random) / 2**18).to(device)
    size, row, column = (tuple(n * n / 64 + n / 16 for n in range(most + 1)) for most in reach)
    moves = Moves((size, row, column), start=1 / 8, moving=1 / 32, turn=1 / 4, zoomable=grid[0])
    yes = torch.ones(1, steps, 2, 1, 1, 1, dtype=torch.bool)
    problem = Problem(scores[None], yes, ~yes[..., 0, 0, 0], moves, steps)

    def ours() -> list[int]:
        ((policy,),) = solve([problem], Executor(device).run)
        path = [policy.opening([0] * grid[0])]
        for step in range(steps):
            path.append(policy.after(path[-1], step)[0])
        return [(size * grid[1] + row) * grid[2] + column for _, size, row, column in path[1:]]

    cells = torch.cartesian_prod(*map(torch.arange, grid))
    price = torch.zeros(len(cells), len(cells))
    for axis, prices in enumerate(moves.prices):
        distance = (cells[:, None, axis] - cells[:, axis]).abs().clamp(max=len(prices))
        price += torch.tensor([*prices, torch.inf])[distance]
    stay = torch.where(torch.eye(len(cells), dtype=torch.bool), 0, torch.inf)
    along, price = cells[:, None, 2] - cells[:, 2], price + moves.moving
    onward, back = price.where(along >= 0, torch.inf), price.where(along <= 0, torch.inf)
    turn, never = moves.start + moves.turn, stay + torch.inf
    blocks = [
        [onward, onward + turn, onward + moves.start, onward + turn],
        [back + turn, back, back + turn, back + moves.start],
        [stay, never, stay, never],
        [never, stay, never, stay],
    ]
    table = -torch.cat([torch.cat(row, 1) for row in blocks]).to(device)  # (to, from)

    def dense() -> list[int]:
        totals, pointers = table.new_zeros(len(table)), []
        totals[: 2 * len(cells)] = -torch.inf  # it starts from a hold
        for gain in scores.flatten(1).repeat(1, 4):
            totals, origin = (table + totals).max(1)
            totals = totals + gain - totals.max()
            pointers.append(origin)
        path = [int(totals.argmax())]
        for origin in pointers[:0:-1]:
            path.append(int(origin[path[-1]]))
        return path[::-1]

    (fast, found), (slow, expected) = (
        min(_timed(each) for _ in range(3)) for each in (ours, dense)
    )
    same = found == [n % len(cells) for n in expected]
    return {"states": len(table), "ours": fast / steps, "dense": slow / steps, "same": same}


def device(name: str) -> dict[str, Any]:
    from .device import measure

    return measure(name)


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


if __name__ == "__main__":
    programs: list[Callable[..., Any]] = [reframe, halves, search, device]
    print(json.dumps({each.__name__: each for each in programs}[sys.argv[1]](*sys.argv[2:])))
