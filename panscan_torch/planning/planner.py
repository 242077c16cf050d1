"""The tensor stages joined: frames in, crop paths out, a chunk at a time."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import torch
from torch import Tensor

from ..config.plan import PlanSettings
from ..croppath import CropPath, Source
from ..cues.analysis import Analyser, Features
from ..cues.custom import CustomCue, boxes_cue
from ..cues.frames import FrameBatch
from ..files.guidance import Guidance
from ..search.captions import CaptionLifter
from ..search.planner import PathPlanner, decide
from ..search.scene import Scene
from ..search.strips import StripPlacer
from .following import Trails
from .inspection import Inspector
from .model import Model
from .scenes import SceneBuilder
from .store import FeatureStore


class Planner:
    """Each call returns the frames decided since the last: one path for each aspect.

    With `inspects`, `inspectors` look for each path's faults. With `trails`, the features come from
    their store, or are meant for it, and so hold all that any direction could need.
    """

    def __init__(
        self,
        model: Model,
        settings: PlanSettings,
        source: Source,
        guidance: Guidance,
        first_frame: int = 0,
        on_relevance: Callable[[Tensor, Tensor], None] | None = None,
        *,
        inspects: bool = False,
        trails: Trails | None = None,
    ) -> None:
        self._model, self._source, self._on_relevance = model, source, on_relevance
        picture, rate = source.picture, float(source.rate)
        self.spec = model.extractor.input_spec(picture.w, picture.h, rate, settings.ball)
        self._grid = model.extractor.config.grid(picture.w, picture.h)
        custom = [cue if isinstance(cue, CustomCue) else CustomCue(cue) for cue in settings.cues]
        if guidance.boxes:
            custom.append(boxes_cue(guidance.boxes, picture, self._grid))
        self._guidance, self._directions = guidance, guidance.directions
        auto = settings.layout == "auto"
        asks = (d.layouts or (d.kind == "lift" and d.enabled) for d in self._directions)
        self._follows = [each for each in self._directions if each.kind == "follow"]
        self._holds_back = bool(self._follows) and not trails
        self._trails = Trails(FeatureStore(), picture) if self._holds_back else trails
        composes, uses_network = settings.method != "paper", model.extractor.config.uses_network
        self._reads = lettering = auto or any(asks)
        tracks = composes and (lettering or uses_network or bool(self._follows))
        # What is analysed only for flags, or for later directions, must not change the path.
        spare = bool(trails) or (inspects and composes and uses_network)
        needs = tracks or (spare and composes), lettering or spare, bool(self._trails)
        self._drops_tracks = needs[0] and not tracks
        self._analyser = Analyser(model.extractor, self.spec, rate, custom, *needs)
        self.inspectors = [
            Inspector(picture, aspect, self.spec.sample_rate, self._directions)
            for aspect in (settings.aspect if inspects else ())
        ]
        self._scenes = SceneBuilder(model, picture, self.spec.sample_rate, self._directions)
        self._path_planners = [
            PathPlanner(
                settings,
                source,
                aspect,
                self.spec,
                directions=self._directions,
                first_frame=first_frame,
                cue_delay=self._analyser.delay,
            )
            for aspect in settings.aspect
        ]
        self._lifters = [
            CaptionLifter(
                StripPlacer(picture, aspect, settings.safe_zone),
                picture,
                self._directions,
                lifts=auto and settings.captions == "lift",
                patience=self._path_planners[0].timing.delay,
                foresees=not isinstance(settings.lookahead, int),
            )
            for aspect in (settings.aspect if lettering else ())
        ]
        self._last_shot, self._last_time = 0, 0.0

    @property
    def delay(self) -> float:
        """Seconds that a pushed frame may wait for its box."""
        if self._follows:  # its subject is traced back to the start of the shot
            return math.inf
        cues = self._analyser.delay / float(self._source.rate)
        lifting = self._lifters[0].delay if self._lifters else 0
        return cues + self._path_planners[0].timing.delay + lifting

    @torch.no_grad()
    def push(self, batch: FrameBatch, last: bool = False) -> list[CropPath]:
        """The `last` batch needs no `flush` after it."""
        with self._model.executor.working():
            return self.plan(self._analyser.push(batch, last), last)

    @torch.no_grad()
    def flush(self) -> list[CropPath]:
        with self._model.executor.working():
            return self.plan(self._analyser.flush(), last=True)

    @torch.no_grad()
    def plan(self, features: Iterable[Features], last: bool = False) -> list[CropPath]:
        """The second half of `push` and `flush`, for features that are already at hand."""
        pieces: list[list[CropPath]] = [[] for _ in self._path_planners]
        if self._trails and self._holds_back:
            features = self._trails.release(self._follows, features, last)
        for count, each in enumerate(features):
            scene, relevance = self._observe(each)
            if self._on_relevance and len(relevance):
                self._on_relevance(each.times[each.sampled], relevance)
            if count:  # the last piece waits, to be searched along with the end of the video
                self._decide(pieces)
            for planner in self._path_planners:
                planner.push(each, scene)
            for lifter in self._lifters:
                lifter.observe(each)
            self._last_shot, self._last_time = int(each.shots[-1]), float(each.times[-1])
        if last:
            for planner in self._path_planners:
                planner.close()
        self._decide(pieces)
        paths = list(map(PathPlanner.joined, self._path_planners, pieces))
        for index, lifter in enumerate(self._lifters):
            paths[index] = lifter.push(paths[index], last)
        for inspector, path in zip(self.inspectors, paths, strict=False):
            inspector.push(path)
        return paths

    @torch.no_grad()
    def analyse(self, batch: FrameBatch | None) -> list[Features]:
        """The first half of `push`, or of `flush` for None."""
        return self._analyser.push(batch) if batch else self._analyser.flush()

    @torch.no_grad()
    def inspect(self, batch: FrameBatch | None, path: CropPath) -> None:
        """Look for faults in a path that was planned before. None follows the last batch."""
        with self._model.executor.working():
            for each in self.analyse(batch):
                self._observe(each)
                edges = each.times[[0, -1]] + each.times.new_tensor([-1e-3, 1e-3])
                self.inspectors[0].push(
                    path[slice(*torch.searchsorted(path.times, edges).tolist())]
                )

    def _decide(self, pieces: list[list[CropPath]]) -> None:
        decided = decide(self._path_planners, self._model.executor.run)
        for own, more in zip(pieces, decided, strict=True):
            own += more

    def _observe(self, features: Features) -> tuple[Scene, Tensor]:
        """The scene for the search, and the plain relevance."""
        if self._trails and self._follows:
            features = self._trails.mark(self._follows, features)
        if self._drops_tracks:
            features = replace(features, tracks=features.tracks[:, :0])
        scene, relevance = self._scenes(features)
        for inspector in self.inspectors:
            inspector.observe(features, scene)
        if not self._reads:
            blank = {key: 0 * getattr(scene, key) for key in ("lines", "content", "inset")}
            scene = scene._replace(**blank)
        return scene, relevance

    def check_guidance(self) -> None:
        """Call this after a whole video, when its length and its shots are known."""
        self._guidance.check_within(self._last_time, self._last_shot)


def plan_features(
    model: Model,
    settings: PlanSettings,
    source: Source,
    features: Features,
    guidance: Guidance | None = None,
) -> list[CropPath]:
    """The paths for a whole clip that was analysed before."""
    return Planner(model, settings, source, guidance or Guidance()).plan([features], last=True)
