"""What cues are computed from: shared networks, a video's state, and a batch of frames."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor

from ..config.resources import CHECKPOINTS
from .ball import find_balls
from .ball_network import BallNetwork
from .cache import FeatureCache
from .config import CueConfig
from .detector import POSE, Detector, find_boxes, with_faces
from .executor import Executor, to_device
from .faces import find_faces
from .frames import LUMA_SCALE, RGB_SCALE, InputSpec
from .inference import Network, loaded
from .lettering_network import LetteringNetwork
from .motion import Motion, measure_motion
from .mouth import SpeechNetwork
from .network import MAPS, StillNet
from .quantised import quantised
from .speech import MEMORY as SPEECH_MEMORY
from .speech import Speech, detect_speech
from .subject import MEMORY, SubjectNetwork, subject_maps
from .taught import SubjectProbe
from .window import FrameWindow, History

T = TypeVar("T")
_FASTEST = 60  # frames a second, past which a chunk gets no more frames
_LONGEST_CHUNK = 600  # frames, of which the host holds several chunks for each video


class CueExtractor:
    """The cue settings and the networks on a device. Any number of videos may share one."""

    def __init__(
        self,
        config: CueConfig,
        executor: Executor,
        probe: SubjectProbe | None = None,
        quantises: bool = True,
    ) -> None:
        self.config, self.executor, self.probe = config, executor, probe
        self._quantises = quantises

    @cached_property
    def network(self) -> SubjectNetwork:
        return SubjectNetwork.load(CHECKPOINTS / "subject.safetensors", self.executor.device)

    @cached_property
    def still(self) -> StillNet:
        return self._fast(self.network.still)

    @cached_property
    def speech_network(self) -> SpeechNetwork:
        return SpeechNetwork.load(CHECKPOINTS / "speech.safetensors", self.executor.device)

    @cached_property
    def detector(self) -> Detector:
        return self._load(Detector(), "detector")

    def still_maps(self, pictures: Tensor, detects: bool = False) -> Tensor:
        """The still network's maps, followed by the detector's if they are wanted."""
        branch = self.detector if detects else None
        parts = pictures.tensor_split(math.ceil(len(pictures) / self.executor.batch_sizes.pictures))
        return torch.cat(self.executor.run_each(self.still, parts, branch=branch)).contiguous()

    @cached_property
    def lettering(self) -> LetteringNetwork:
        """In floats, since bytes moved the edges of captions and saved little."""
        return LetteringNetwork.load(CHECKPOINTS / "lettering.safetensors", self.executor.device)

    def lettering_maps(self, luma: Tensor) -> Tensor:
        """On the CPU, like `luma`."""
        return self.executor.run(self.lettering, to_device(luma, self.executor.device)).cpu()

    @cached_property
    def ball_network(self) -> BallNetwork:
        return self._load(BallNetwork(), "ball")

    def balls(self, luma: Tensor, rgb: Tensor) -> Tensor:
        # On a CPU, the buffers of several such frames are mapped afresh for every call.
        size = 1 if luma.is_cpu else len(luma)
        parts = zip(luma.split(size), rgb.split(size), strict=True)
        find = partial(self.executor.run, find_balls, network=self.ball_network)
        return torch.cat([find(*part) for part in parts])

    def input_spec(self, width: float, height: float, rate: float, ball: bool = False) -> InputSpec:
        """What the cues must be given of a picture of this size and frame rate."""
        h, w = self.config.grid(width, height)
        chunk = round(self.executor.batch_sizes.seconds * min(rate, _FASTEST))
        return InputSpec(
            luma_size=(w * LUMA_SCALE, h * LUMA_SCALE),
            rgb_size=(w * RGB_SCALE, h * RGB_SCALE),
            sample_rate=self.config.rate or rate,
            sound_rate=self.config.sound_rate,
            chunk_frames=min(max(chunk, 1), _LONGEST_CHUNK),
            detail_size=(2 * w * RGB_SCALE, 2 * h * RGB_SCALE) if ball else None,
        )

    def _load(self, network: Network, name: str) -> Network:
        file = CHECKPOINTS / f"{name}.safetensors"
        return self._fast(loaded(network, file, self.executor.device))

    def _fast(self, network: Network) -> Network:
        return quantised(network) if self._quantises else network


class CueState:
    """What one video's cues carry from each batch of frames to the next."""

    def __init__(self, extractor: CueExtractor, detects: bool = False) -> None:
        self.still_cache = FeatureCache(partial(extractor.still_maps, detects=detects))
        self.histories: dict[str, History] = {}


def _memoised(method: Callable[[Any], T]) -> Callable[[Any], T]:
    """Python 3.11's `cached_property` holds one lock for all instances, and so for all videos."""

    def once(self: "CueInputs") -> T:
        if method not in self.results:
            self.results[method] = method(self)
        result: T = self.results[method]
        return result

    return once


class CueInputs:
    """One batch of frames, and the results that several cues share, each computed at most once.

    Without a `state`, nothing is remembered and the network sees every frame.
    """

    def __init__(
        self, extractor: CueExtractor, frames: FrameWindow, state: CueState | None = None
    ) -> None:
        self.extractor, self.frames, self._state = extractor, frames, state
        self.config, self.run = extractor.config, extractor.executor.run
        self.shots = frames.shots[frames.at]  # (K,)
        self.results: dict[object, Any] = {}

    def history(self, name: str, seconds: float) -> History:
        fresh = History(round(seconds * (self.config.rate or self.frames.rate)))
        return self._state.histories.setdefault(name, fresh) if self._state else fresh

    def moving_average(self, name: str, values: Tensor) -> Tensor:
        """(K, ...) over the last `MEMORY` seconds of the shot. Call it once a batch for a name."""
        return self.history(name, MEMORY).moving_average(values, self.shots)

    @_memoised
    def grey(self) -> Tensor:
        """(K, h, w) in [0, 1]."""
        return self.frames.grey(self.frames.at, LUMA_SCALE)

    @_memoised
    def motion(self) -> Motion:
        shots = self.frames.shots
        if self._state is None and len(shots.unique()) == len(shots):  # still pictures
            return Motion(*[torch.zeros_like(self.grey()[:, None])] * 3)
        return measure_motion(self.frames, self.config.published, self.extractor.executor)

    @_memoised
    def still(self) -> Tensor:
        """(K, 5, h, w) logits of the still network's `MAPS`."""
        return F.interpolate(self._still_maps()[:, : len(MAPS)], self.frames.grid, mode="bilinear")

    @_memoised
    def faces(self) -> Tensor:
        return find_faces(self._still_maps())

    def boxes(self) -> Tensor:
        """(K, D, 8) what the detector finds, given a state that `detects`."""
        return with_faces(find_boxes(self._still_maps()[:, -POSE.stop :]), self.faces())

    @_memoised
    def subject(self) -> Tensor:
        """(K, 3, h, w) the subject cue."""

        def attention(inputs: Tensor) -> Tensor:
            return self.run(self.extractor.network.attention, inputs)

        return subject_maps(
            self.still(), self.faces(), self.motion(), attention, self.moving_average
        )

    @_memoised
    def speech(self) -> Speech:
        faces, extractor = self.faces(), self.extractor
        if self._state is None:  # a still picture
            unknown = faces.new_zeros(faces.shape[:2])
            return Speech(unknown, unknown[:, :1], unknown)
        history = self.history("speech", SPEECH_MEMORY)
        return detect_speech(
            self.frames, faces, extractor.speech_network, extractor.executor, history
        )

    @_memoised
    def _still_maps(self) -> Tensor:
        frames = self.frames
        if self._state is None:
            return self.extractor.still_maps(frames.rgb)
        return self._state.still_cache(frames.rgb, 255 * self.grey(), self.shots.tolist())
