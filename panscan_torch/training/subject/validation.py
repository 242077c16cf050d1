"""Figures on clips that the weights never saw: four folds, split by clip."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from ...cues import Recipe
from ...export.cropfile import write_crops
from ...options import build
from ...quality.figures import Figures, average, measure
from ...quality.recall import padding_by_frame
from ...settings import CONTENTS, PlanSettings
from .scorers import Study, Trained

FOLDS = 4
_ROUNDING = 0.01  # padding that only comes from even pixel sizes
UNPADDED = PlanSettings(max_zoom=1)
_SETTINGS = {
    "max_zoom=1": UNPADDED,
    "defaults": PlanSettings(),
    "aspect=4:3": PlanSettings(aspect=(Fraction(4, 3),)),
    "max_zoom=1 camera=still": PlanSettings(max_zoom=1, camera="still"),
    "max_zoom=1 camera=action": PlanSettings(max_zoom=1, camera="action"),
    "max_zoom=1 lookahead=30": PlanSettings(max_zoom=1, lookahead=30),
    "max_zoom=1 lookahead=null": PlanSettings(max_zoom=1, lookahead=None),
}
_CUE_SETS = [
    ("position",),
    ("position", "subject"),
    *((*Recipe().cues, cue) for cue in ("saliency", "flow", "appearance")),
]


def cross_validate(studies: Sequence[Study], crops: Path) -> dict[str, Figures]:
    """Means over clips, by row of the report. `crops` gets the unpadded held-out paths."""
    ordered = sorted(studies, key=lambda each: (each.clip.folder.parent.name, each.clip.name))
    rows = defaultdict(list)
    for fold in range(FOLDS):
        held_out = ordered[fold::FOLDS]
        trained = Trained.on([each for each in ordered if each not in held_out])
        for row, figures in _trials(trained, held_out, crops):
            rows[row].append(figures)
    return {row: average(each) | {"clips": len(each)} for row, each in rows.items()}


def _trials(trained: Trained, studies: list[Study], crops: Path) -> Iterator[tuple[str, Figures]]:
    default = trained.default()
    # Masks and gaze say what matters in a whole frame; one tracked box or a few strokes don't.
    dense = [each for each in studies if each.clip.kind in ("masks", "fixations.csv")]
    trials = [(row, default, settings, dense) for row, settings in _SETTINGS.items()]
    trials += [("cues " + " ".join(c), trained.default(c), UNPADDED, dense) for c in _CUE_SETS]
    for content in CONTENTS:
        own = [each for each in studies if each.clip.content == content]
        trials.append((f"{content}: default", default, UNPADDED, own))
        preset = build(PlanSettings, {"content": content, "max_zoom": 1})
        trials.append((f"{content}: its camera", default, preset, own))
        trials.append((f"{content}: adapted", trained.preset(default, content), UNPADDED, own))
    for row, layer, settings, clips in trials:
        for study in clips:
            path = study.plan(trained.head, layer, settings)
            if row == "max_zoom=1":
                write_crops(path, crops / f"{study.clip.name}.csv")
            unpadded = 100 * float((padding_by_frame(path) < _ROUNDING).float().mean())
            yield row, measure(path, study.labelled.marks.important) | {"unpadded": unpadded}
