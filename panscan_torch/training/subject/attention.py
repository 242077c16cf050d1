"""Training the subject cue's motion head on labelled clips."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import lightning
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset, WeightedRandomSampler

from ...cues.subject import Attention
from ..fit import quiet

_CELLS = (18, 32)  # the head looks at one cell at a time, so coarse maps teach it as well
_BATCH, _STEPS = 32, 500


class Lesson(NamedTuple):
    """Labelled frames of one clip."""

    inputs: Tensor  # (N, INPUTS, h, w)
    others: Tensor  # (N, C, h, w) cues that the scorer adds, whose part the head must not learn
    labels: Tensor  # (N, 2, h, w) red and blue


class AttentionTraining(lightning.LightningModule):
    def __init__(self, others: int) -> None:
        super().__init__()
        self.head, self.others = Attention(), nn.Conv2d(others, 1, 1, bias=False)
        for layer in self.head.direct, self.head.out, self.others:
            nn.init.zeros_(layer.weight)

    def training_step(self, batch: list[Tensor]) -> Tensor:
        """Cross-entropy of a softmax over each frame's labelled positions."""
        inputs, others, labels = batch
        logits = self.head(inputs) + self.others(others) + (labels.sum(1, True) + 1e-6).log()
        return F.cross_entropy(logits.flatten(1), F.normalize(labels[:, 0].flatten(1), p=1))

    def configure_optimizers(self) -> Any:
        linear = [self.head.direct.weight, self.others.weight]
        hidden = [each for name, each in self.head.named_parameters() if "direct" not in name]
        # A few dozen clips can teach little beyond a linear rule, so the rest is held back.
        groups = [{"params": linear, "weight_decay": 0}, {"params": hidden, "weight_decay": 0.7}]
        optimiser = torch.optim.AdamW(groups)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [0.04, 0.01], total_steps=_STEPS)
        return [optimiser], [{"scheduler": schedule, "interval": "step"}]


def train(lessons: Sequence[Lesson], seed: int = 0) -> tuple[Attention, Tensor]:
    """The head, and the (C,) weights that it expects on the other cues. Clips count alike."""
    torch.manual_seed(seed)
    parts = [[F.adaptive_avg_pool2d(maps, _CELLS) for maps in lesson] for lesson in lessons]
    frames = TensorDataset(*map(torch.cat, zip(*parts, strict=True)))
    chances = [1 / len(lesson.labels) for lesson in lessons for _ in lesson.labels]
    loader = DataLoader(frames, _BATCH, sampler=WeightedRandomSampler(chances, _BATCH * _STEPS))
    module = AttentionTraining(lessons[0].others.shape[1])
    with quiet():
        lightning.Trainer(max_epochs=1, accelerator="cpu", barebones=True).fit(module, loader)
    return module.head.requires_grad_(False), module.others.weight.detach().flatten()
