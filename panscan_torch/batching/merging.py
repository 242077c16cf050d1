"""One device shared by several videos, whose tensor work is done in common batches."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from ..model import Model
from ..scorer import Scorer


@dataclass(eq=False)
class _Call:
    kind: tuple[Any, ...]  # calls of one kind differ only along their tensors' first dimension
    tensors: Sequence[Tensor]
    result: Future[Tensor] = field(default_factory=Future)


class MergingModel(Model):
    """Each video runs in its own thread. Calls queue while the device is in use, and the next
    thread to get it makes all those like its own at once, so no call ever waits for company.
    """

    def __init__(self, scorer: Scorer, device: torch.device | str = "cpu") -> None:
        super().__init__(scorer, device)
        self._waiting: list[_Call] = []
        self._queue, self._turn = threading.Lock(), threading.Lock()
        self._most_rows: dict[Callable[..., Tensor], int] = {}  # lowered when memory runs out

    def run(self, function: Callable[..., Tensor], *tensors: Tensor, **constants: Any) -> Tensor:
        shapes = [(each.shape[1:], each.dtype, each.device) for each in tensors]
        call = _Call((function, *shapes, *sorted(constants.items())), tensors)
        with self._queue:
            self._waiting.append(call)
        with self._turn:
            if not call.result.done():
                self._make(self._take(call.kind), function, constants)
        return call.result.result()

    def _take(self, kind: tuple[Any, ...]) -> list[_Call]:
        with self._queue:
            alike = [call for call in self._waiting if call.kind == kind]
            self._waiting = [call for call in self._waiting if call not in alike]
        return alike

    def _make(
        self, calls: list[_Call], function: Callable[..., Tensor], constants: dict[str, Any]
    ) -> None:
        try:
            together = zip(*(call.tensors for call in calls), strict=True)
            tensors = [torch.cat(each) for each in together] if calls[1:] else calls[0].tensors
            result = self._within_memory(function, tensors, constants)
        except Exception as error:
            if len(calls) == 1:
                calls[0].result.set_exception(error)
                return
        else:
            parts = result.split([len(call.tensors[0]) for call in calls])
            for call, part in zip(calls, parts, strict=True):
                call.result.set_result(part)
            return
        for call in calls:  # so that only the video at fault fails
            self._make([call], function, constants)

    def _within_memory(
        self, function: Callable[..., Tensor], tensors: Sequence[Tensor], constants: dict[str, Any]
    ) -> Tensor:
        while True:
            rows = min(len(tensors[0]), self._most_rows.get(function, len(tensors[0]))) or 1
            try:
                pieces = zip(*(each.split(rows) for each in tensors), strict=True)
                results = [function(*piece, **constants) for piece in pieces]
                return torch.cat(results) if results[1:] else results[0]
            except torch.OutOfMemoryError:
                if rows == 1:
                    raise
                self._most_rows[function] = rows // 2
