"""From small frames on the device to boxes: how fast, and with how many operations and waits."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from panscan_torch.batching.batcher import DynamicBatcher
from panscan_torch.config.options import build
from panscan_torch.config.plan import PlanSettings
from panscan_torch.croppath import Box, Source
from panscan_torch.cues.executor import ACCELERATOR_BATCHES
from panscan_torch.cues.frames import FrameBatch, InputSpec, luma_of, resized
from panscan_torch.files.guidance import Guidance
from panscan_torch.media.scene import Scene
from panscan_torch.planning.model import Model
from panscan_torch.planning.planner import Planner

_RATE = 30
_SOURCE = Source(1920, 1080, Box(0, 0, 1920, 1080), Fraction(_RATE))
_READS = {"tolist", "item", "cpu", "numpy", "__bool__", "__int__", "__float__", "__index__"}


def measure(device: str) -> dict[str, Any]:
    """Planners side by side on one model that merges their calls, as in a batch.

    The CPU works at an accelerator's pace here, so that the counts are those that CUDA would have.
    """
    settings = build(PlanSettings, {"device": device})
    model = Model.load(settings, DynamicBatcher)
    model.executor.batch_sizes, on_cuda = ACCELERATOR_BATCHES, model.device.type == "cuda"
    streams, seconds = (16, 120) if on_cuda else (4, 60)
    chunks = list(
        _chunks(Planner(model, settings, _SOURCE, Guidance()).spec, seconds, model.device)
    )

    def stream(chunks: list[FrameBatch]) -> None:
        planner = Planner(model, settings, _SOURCE, Guidance())
        for chunk in chunks:
            planner.push(chunk, last=chunk is chunks[-1])

    def counted(chunks: list[FrameBatch]) -> int:
        with _Operations() as operations:
            stream(chunks)
        return operations.count

    frames, videos = seconds * _RATE, [_begun_later(chunks, n) for n in range(streams)]
    # Lettering is followed on the host, so what its network returns has to be marked afresh.
    run = model.executor.run
    with mock.patch.object(model.executor, "run", lambda *a, **k: _watched(run(*a, **k))):
        stream([replace(c, luma=_watched(c.luma), rgb=_watched(c.rgb)) for c in chunks])
    alone = counted(chunks)
    with ThreadPoolExecutor(streams) as pool:
        # This also warms the device up.
        together = sum(pool.map(counted, videos))
        began = time.perf_counter()
        list(pool.map(stream, videos))
    return {
        "rate": streams * frames / (time.perf_counter() - began),
        "device": torch.cuda.get_device_name(model.device) if on_cuda else "the CPU",
        "streams": streams,
        "alone": alone / frames,
        "together": together / (streams * frames),
        "reads": _Watched.reads / frames,
    }


def _chunks(intake: InputSpec, seconds: int, device: torch.device) -> Iterator[FrameBatch]:
    scene, step = Scene(0, seconds, 288), intake.chunk_frames
    for start in range(0, seconds * _RATE, step):
        numbers = range(start, start + step)
        frames = torch.from_numpy(np.stack([scene.frame(n) for n in numbers])).to(device)
        sampled = [intake.samples(n / _RATE, (n - 1) / _RATE if n else None) for n in numbers]
        yield FrameBatch(
            torch.tensor(numbers, dtype=torch.float64) / _RATE,
            luma_of(resized(frames, intake.luma_size)),
            resized(frames[sampled], intake.rgb_size),
            torch.randn(intake.sound_rate * step // _RATE) / 10 if intake.sound_rate else None,
        )


def _begun_later(chunks: list[FrameBatch], count: int) -> list[FrameBatch]:
    """The same pictures from another chunk on, so that the videos do not cut in step."""
    later = chunks[count % len(chunks) :] + chunks
    return [replace(other, times=own.times) for own, other in zip(chunks, later, strict=False)]


class _Operations(TorchDispatchMode):
    """Counts this thread's operations, on the host too. Views launch nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.count = 0

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        self.count += not function.is_view
        return function(*args, **kwargs or {})


def _watched(pixels: Tensor) -> Tensor:
    return pixels.as_subclass(_Watched)


class _Watched(Tensor):
    """Whatever derives from the pixels. Each read of it waits for the device."""

    reads = 0

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function.__name__ not in _READS:
            return super().__torch_function__(function, types, args, kwargs)
        cls.reads += 1
        return function(args[0].as_subclass(Tensor))
