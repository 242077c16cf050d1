"""Where tensor work runs: the device, its batch sizes, and a hook for merging videos' calls."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from ..config.cores import limit_torch_in_this_thread
from ..errors import SettingError

T = TypeVar("T")


class BatchSizes(NamedTuple):
    seconds: float  # of video in a chunk
    frames: int  # analysed frames in one call
    pictures: int  # of those, in one call of the subject network
    lettering: int  # likewise of the lettering network, whether or not each turns out to be needed


# A CPU wants its work to fit the cache, and a GPU wants few kernel launches.
CPU_BATCHES, ACCELERATOR_BATCHES = BatchSizes(4.0, 24, 8, 1), BatchSizes(20.0, 256, 256, 128)


class Executor:
    """Runs each call at once. A batch's `DynamicBatcher` merges the calls of several videos."""

    def __init__(self, device: torch.device | str = "cpu") -> None:
        self.device = torch.device(device)
        self.batch_sizes = CPU_BATCHES if self.device.type == "cpu" else ACCELERATOR_BATCHES
        self.side_by_side = self.device.type == "cpu"  # whether further threads are used

    def working(self) -> AbstractContextManager[None]:
        """Encloses a thread's work on one chunk, during which it waits for nothing else."""
        return nullcontext()

    def run(self, function: Callable[..., Tensor], *tensors: Tensor, **constants: Any) -> Tensor:
        """Call a stateless function that is batched along the first dimension of its tensors."""
        return function(*tensors, **constants)

    def run_each(
        self, function: Callable[..., Tensor], parts: Sequence[Tensor], **constants: Any
    ) -> list[Tensor]:
        """`run` on each part. A CPU takes two at a time, since the codecs wait for the results."""
        call = partial(self.run, function, **constants)
        if len(parts) == 1 or not self.side_by_side:
            return list(map(call, parts))
        with _threads(2) as pool:
            return list(pool.map(call, parts))

    @contextmanager
    def meanwhile(self, work: Callable[[], T]) -> Iterator[Callable[[], T]]:
        """Gives a function, to be called once, for the result of `work`. A CPU starts on it now."""
        if not self.side_by_side:
            yield work
            return
        with _threads(1) as pool:
            yield pool.submit(work).result


def _threads(count: int) -> ThreadPoolExecutor:
    """Unlike torch's own threads, these never spin on a core that another stage could use."""
    return ThreadPoolExecutor(count, "panscan-network", limit_torch_in_this_thread)


def find_device(name: str) -> torch.device:
    """The device that `device=` names. `auto` takes CUDA if a kernel runs there, else the CPU."""
    if name == "auto":
        name = "cuda" if _cuda_works() else "cpu"
    device = torch.device(name)
    if device.type != "cuda":
        return device
    if (device.index or 0) >= torch.cuda.device_count():
        raise SettingError(f"device={name}: PyTorch sees {torch.cuda.device_count()} CUDA devices")
    # Each thread has a current device of its own, and the caller's is the one that is meant.
    return torch.device("cuda", torch.cuda.current_device()) if device.index is None else device


def _cuda_works() -> bool:
    """PyTorch also calls a card available when its wheel has no kernels for that card."""
    if not torch.cuda.is_available():
        return False
    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        logging.getLogger("panscan_torch").warning("note: using the CPU, as CUDA fails: %s", cause)
        return False
    return True


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """Only a copy from the CPU may be asynchronous: one to it could be read before it lands."""
    return tensor.to(device, non_blocking=tensor.is_cpu)


def on_cpu(*tensors: Tensor) -> list[Tensor]:
    """The tensors as floats on the CPU, in one copy, since each copy waits for the device."""
    flat = torch.cat([each.flatten().float() for each in tensors]).cpu()
    parts = flat.split([each.numel() for each in tensors])
    return [part.view(each.shape) for part, each in zip(parts, tensors, strict=True)]
