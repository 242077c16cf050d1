"""Timing whole processes, and the table's rows."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from panscan_torch import PanScanError

HEADER = (
    "| Case | Seconds | CPU seconds | Peak MB | Against the baseline | Notes |\n" + "|---" * 6 + "|"
)


@dataclass(frozen=True)
class Run:
    wall: float
    cpu: float
    peak: float  # megabytes, of the largest process
    output: str = ""

    def after(self, start: "Run") -> "Run":
        return replace(self, wall=self.wall - start.wall, cpu=self.cpu - start.cpu)


def shell(*words: object) -> str:
    return shlex.join(map(str, words))


def python(*words: object) -> str:
    return shell(sys.executable, *words)


def run(command: str, status: int = 0) -> Run:
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = subprocess.Popen(
            command,
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=Path(__file__).parents[1],
        )
        _, code, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(code)
        log.seek(0)
        output = log.read().strip()
    if process.returncode != status:
        raise PanScanError(f"{command}: exit status {process.returncode}\n{output[-2000:]}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Run(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6, output)


def medians(repeats: int, *commands: str, status: int = 0) -> list[Run]:
    """The commands take turns, so that a machine's moods fall on all alike."""
    rounds = [[run(command, status) for command in commands] for _ in range(repeats)]
    return [
        Run(
            statistics.median(each.wall for each in runs),
            statistics.median(each.cpu for each in runs),
            max(each.peak for each in runs),
            runs[-1].output,
        )
        for runs in zip(*rounds, strict=True)
    ]


def row(case: str, result: Run | None, against: str = "", notes: str = "") -> str:
    figures = f"{result.wall:.2f} | {result.cpu:.1f} | {result.peak:.0f}" if result else " | | "
    return f"| {case} | {figures} | {against} | {notes} |"


def times(seconds: float, baseline: float, target: float | None = None) -> str:
    return f"{seconds / baseline:.2f}×" + (f" (target {target:g})" if target else "")
