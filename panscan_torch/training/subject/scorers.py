"""The motion head and the shipped scorers, and their cross-validation by clip."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ...croppath import CropPath
from ...cues import Recipe
from ...cues.subject import Attention, SubjectNetwork
from ...model import Model
from ...planner import plan_evidence
from ...scorer import LogLinear
from ...scorer.loglinear import PATCH
from ...settings import PlanSettings
from ..data import LabelledClip, whole_evidence
from ..fit import fit
from ..labels import Clip
from ..objective import Examples, channels_for, with_cues
from . import attention

EVERY_CUE = Recipe((*Recipe().cues, "saliency", "flow", "appearance"))
_ATTENTION = EVERY_CUE.channels_of("subject").start
_BESIDE_THE_HEAD = channels_for(["position", "speech"], EVERY_CUE)
# A few dozen clips cannot fill 1,800 weights, so the layer stays close to one weight a cue.
_PRIOR, _PRESET_PRIOR = 1000.0, 200.0
_LOYALTY = 0.8  # viewers glance at listeners, but an operator stays on whoever is heard
_HEAD_FRAMES, _SCORER_FRAMES = 40, 10  # of each clip


class Study:
    """A labelled clip, analysed once. Any motion head can then be tried on it."""

    def __init__(self, clip: Clip, network: SubjectNetwork) -> None:
        self.clip, self.labelled = clip, LabelledClip(clip, _HEAD_FRAMES)
        model, inputs = Model(LogLinear(EVERY_CUE)), []
        model.network = network
        with network.attention.register_forward_pre_hook(lambda _, given: inputs.append(given[0])):
            self._evidence = whole_evidence(self.labelled.video, model)
        self._inputs = torch.cat(inputs)
        both = replace(self._evidence, maps=torch.cat([self._inputs, self._evidence.maps], 1))
        maps, self._labels = self.labelled.examples_in(both, self.labelled.frames)
        self._labelled_inputs, self._labelled_maps = maps.tensor_split([self._inputs.shape[1]], 1)

    @property
    def by_people(self) -> bool:
        return self.clip.kind != "paint"

    def lesson(self) -> attention.Lesson:
        others = self._labelled_maps[:, _BESIDE_THE_HEAD]
        return attention.Lesson(self._labelled_inputs, others, self._labels)

    def examples(self, head: Attention, recipe: Recipe) -> Examples:
        maps = _with_head(self._labelled_maps, self._labelled_inputs, head, recipe)
        return Examples(maps, self._labels).pick(
            slice(0, None, max(len(maps) // _SCORER_FRAMES, 1))
        )

    def plan(self, head: Attention, layer: LogLinear, settings: PlanSettings) -> CropPath:
        maps = _with_head(self._evidence.maps, self._inputs, head, layer.recipe)
        evidence = replace(self._evidence, maps=maps)
        return plan_evidence(Model(layer), settings, self.labelled.source, evidence)[0]


def _with_head(maps: Tensor, inputs: Tensor, head: Attention, recipe: Recipe) -> Tensor:
    maps = maps.clone()
    maps[:, _ATTENTION] = head(inputs)[:, 0]
    return maps[:, channels_for(recipe.cues, EVERY_CUE)]


@dataclass(frozen=True)
class Trained:
    """What is learned from one set of clips."""

    studies: Sequence[Study]
    head: Attention
    start: LogLinear  # one weight a cue, as the head was trained with

    @classmethod
    def on(cls, studies: Sequence[Study]) -> "Trained":
        # Painted labels mark every face, so only people's gaze can teach which face matters.
        head, weights = attention.train([each.lesson() for each in studies if each.by_people])
        start = LogLinear(EVERY_CUE)
        centre = start.weight.data[:, PATCH // 2, PATCH // 2]
        centre[_BESIDE_THE_HEAD], centre[_ATTENTION] = weights, 1
        centre[EVERY_CUE.channels_of("speech").stop - 1] += _LOYALTY
        return cls(studies, head, start)

    def default(self, cues: Sequence[str] = Recipe().cues) -> LogLinear:
        return self._fit(
            with_cues(self.start, cues), [s for s in self.studies if s.by_people], _PRIOR
        )

    def preset(self, default: LogLinear, content: str) -> LogLinear:
        own = [each for each in self.studies if each.clip.content == content]
        return self._fit(default, own, _PRESET_PRIOR) if own else default

    def _fit(self, start: LogLinear, studies: Sequence[Study], prior: float) -> LogLinear:
        examples = [each.examples(self.head, start.recipe) for each in studies]
        return fit(start, examples, prior)
