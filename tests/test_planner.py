"""The tensor stages together, with the shipped scorer, on generated clips."""

from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.overrides import TorchFunctionMode

import panscan_torch
from panscan_torch import sample
from panscan_torch.config.options import build
from panscan_torch.config.plan import LAYOUTS, PlanSettings
from panscan_torch.croppath import Box, CropPath, Layout, Source
from panscan_torch.cues import CueConfig
from panscan_torch.cues.analysis import analyse
from panscan_torch.cues.catalogue import cue_maps
from panscan_torch.cues.config import CHANNELS, PAPER
from panscan_torch.cues.executor import ACCELERATOR_BATCHES, Executor, find_device, to_device
from panscan_torch.cues.extractor import CueInputs
from panscan_torch.cues.frames import FrameBatch, luma_of, resized
from panscan_torch.cues.motion import measure_motion
from panscan_torch.cues.tracks import Tracks
from panscan_torch.cues.window import FrameWindow
from panscan_torch.errors import InputError, SettingError
from panscan_torch.files.guidance import read_guidance
from panscan_torch.planning.model import Model
from panscan_torch.planning.planner import Planner
from panscan_torch.scorer import LogLinear
from panscan_torch.search.easing import ease
from panscan_torch.search.recursion import best_moves
from panscan_torch.search.scene import Scene
from panscan_torch.search.scores import StateScorer
from panscan_torch.search.states import States
from panscan_torch.search.subjects import Casting, Faces
from panscan_torch.search.timing import Timing

SOURCE = Source(320, 180, Box(0, 0, 320, 180), Fraction(15))


def texture(seed, h, w, grain):
    coarse = torch.rand(1, 3, h // grain, w // grain, generator=torch.Generator().manual_seed(seed))
    return F.interpolate(coarse, (h, w), mode="bicubic")[0].permute(1, 2, 0).clamp(0, 1)


def crossing(seconds=4, side=36, pan=0, seed=0):
    """Frames in which a bright thing goes from edge to edge, and its left side in each."""
    count = 15 * seconds
    world = 70 + 60 * texture(seed, 180, 320 + pan * count, 12)
    frames = torch.stack([world[:, pan * i : pan * i + 320] for i in range(count)])
    lefts = torch.linspace(4, 316 - side, count).long()
    for frame, left in zip(frames, lefts, strict=True):
        frame[70 : 70 + side, left : left + side] = 255 * texture(9, side, side, 6).round()
    return frames.byte(), lefts


def planned(frames, chunk=30, model=None, kind=torch.Tensor, **settings):
    settings = build(PlanSettings, **{"device": "cpu", **settings})
    planner = Planner(
        model or Model.load(settings), settings, SOURCE, read_guidance(settings, SOURCE)
    )
    spec, times = planner.spec, [frame / 15 for frame in range(len(frames))]
    picked = torch.tensor(list(map(spec.samples, times, [None, *times[:-1]])))
    luma, rgb = luma_of(resized(frames, spec.luma_size)), resized(frames, spec.rgb_size)
    luma, rgb, pieces = luma.as_subclass(kind), rgb.as_subclass(kind), []
    for part in torch.arange(len(frames)).split(chunk):
        batch = FrameBatch(part.double() / 15, luma[part], rgb[part[picked[part]]])
        pieces += planner.push(batch)
    return [*pieces, *planner.flush()]


@pytest.mark.parametrize("scorer", ["trained", "untrained"])
@pytest.mark.parametrize(("seconds", "side", "pan"), [(4, 36, 0), (3, 24, 2), (8, 60, 1)])
def test_a_subject_that_crosses_the_frame_stays_whole(seconds, side, pan, scorer):
    frames, lefts = crossing(seconds, side, pan, seed=seconds)
    x, _, w, _ = CropPath.join(planned(frames, scorer=scorer, max_zoom=1)).boxes.unbind(1)
    assert ((x <= lefts) & (lefts + side <= x + w)).float().mean() >= 0.95


def test_the_boxes_do_not_depend_on_how_the_frames_arrive():
    frames = torch.cat([crossing(7)[0], crossing(1, seed=5)[0]])
    whole, trickled = (CropPath.join(planned(frames, chunk)) for chunk in (200, 4))
    assert whole.shots.tolist() == [0] * 105 + [1] * 15
    assert torch.equal(whole.boxes, trickled.boxes) and torch.equal(whole.times, trickled.times)


@pytest.mark.parametrize("lookahead", [15, 30])
def test_each_box_is_final_within_the_lookahead(lookahead):
    pieces = planned(crossing(4)[0], chunk=1, lookahead=lookahead, scorer="untrained")
    waiting = np.arange(1, 61) - np.cumsum([len(piece) for piece in pieces[:-1]])
    assert lookahead // 2 < waiting.max() <= lookahead


def test_a_cue_from_python_outweighs_the_scorer():
    def right_edge(frames, times):
        return (torch.arange(10) == 9).expand(len(frames), 4, 10)

    frames = crossing(1)[0][:1].expand(20, -1, -1, -1)
    assert panscan_torch.plan(frames, device="cpu").boxes[0, 0] < 10
    assert panscan_torch.plan(frames, device="cpu", cues=[right_edge]).boxes[0, 0] > 180
    with pytest.raises(SettingError, match=r"shape \(\d+, h, w\)"):
        planned(frames, cues=(lambda frames, times: torch.zeros(3),))


def test_boxes_in_a_file_draw_the_window_while_they_last(tmp_path):
    file = tmp_path / "ball.csv"
    file.write_text("frame;x;y;w;h\n" + "".join(f"{n};280;80;6,5;6\n" for n in range(0, 45, 5)))
    frames = crossing(1)[0][:1].expand(105, -1, -1, -1)
    x = CropPath.join(planned(frames, boxes=file)).boxes[:, 0]
    assert x[15] > 180 and x[-1] < 10
    file.write_text("time,x,y,w,h\n0,0.2,0.2,0.1,0.1\n")
    with pytest.raises(InputError, match=r"ball.csv, line 2: .* give pixels"):
        planned(frames, boxes=file)


def test_music_over_a_scene_without_speakers_changes_nothing():
    frames, model = crossing(1)[0], Model(LogLinear(CueConfig(("speech",))))
    music = 0.3 * torch.sin(torch.arange(8000) * 0.5)
    maps = analyse(model.extractor, frames, torch.arange(15).double() / 15, music).maps
    assert maps.abs().max() < 0.2


class OneDevice(TorchFunctionMode):
    """Refuses arithmetic between the device and the CPU, as CUDA does and meta may not."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        flat = [t for each in args for t in (each if isinstance(each, list | tuple) else [each])]
        devices = {t.device.type for t in flat if isinstance(t, torch.Tensor) and t.ndim}
        crosses = function.__name__ in ("to", "__getitem__", "_has_compatible_shallow_copy_type")
        assert crosses or len(devices) < 2, f"{function.__name__} mixes devices"
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize("config", [CueConfig(tuple(CHANNELS)), PAPER])
def test_cues_and_scores_stay_on_the_device(config):
    model = Model(LogLinear(config), Executor("meta"))
    rgb = torch.empty(2, 216, 384, 3, dtype=torch.uint8, device="meta")
    luma = torch.empty(9, 288, 512, dtype=torch.uint8, device="meta")
    each = torch.arange(9)
    window = FrameWindow(25, rgb, torch.tensor([0, 5]), luma, each / 25, each // 6)
    view = CueInputs(model.extractor, window)
    settings, aspect = build(PlanSettings), Fraction(9, 16)
    states = States.of(SOURCE.picture, aspect, LAYOUTS, None, settings, Timing(5, 0, None))
    scorer = StateScorer(states, SOURCE.picture, aspect, settings.style, (36, 64), model.device)
    boxes = torch.empty(2, 8, 9, device="meta")
    assert model.extractor.network
    with OneDevice():
        relevance = model.relevance(cue_maps(view))
        tracks = Tracks.unpack(boxes)
        subjects = Casting(5, 16 / 9)(tracks, Faces(*tracks[3:5]), relevance, relevance, view.shots)
        scores = scorer(Scene(relevance, subjects, boxes, boxes[:, 0], boxes[:, 0])).scores
    assert scores.is_meta and scores.shape == (2, *states.shape)


def test_the_whole_planner_reads_back_seldom_and_never_a_map():
    sizes = []

    class OnDevice(torch.Tensor):
        """Whatever derives from the pixels. On CUDA, each read of it would wait for the device."""

        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            reads = "cpu", "item", "tolist", "numpy", "__bool__", "__int__", "__float__", "nonzero"
            if function.__name__ not in reads:
                return super().__torch_function__(function, types, args, kwargs)
            is_pointers = args[0].dtype == torch.int32  # the search's, which the host follows
            sizes.append(0 if is_pointers else args[0].numel())
            return function(args[0].as_subclass(torch.Tensor))

    model = Model.load(build(PlanSettings, device="cpu"))
    model.executor.batch_sizes = ACCELERATOR_BATCHES
    frames = crossing(10)[0]
    assert len(CropPath.join(planned(frames, len(frames), model, OnDevice, layout="crop"))) == 150
    analysed, cells = 50, 36 * 64
    assert 0 < len(sizes) < analysed / 2
    assert sum(sizes) < analysed * cells

    # Lettering is followed on the CPU, so frames that arrive on the device are read, all at once.
    others = sum(sizes)
    sizes.clear()
    planned(frames, len(frames), model, OnDevice, layout="auto")
    assert len(sizes) < analysed and sum(sizes) - others - 150 * 288 * 512 < analysed * cells


def test_the_sample_dialogue_is_stacked_with_its_subtitle_lifted(tmp_path):
    assert sample.main([f"output={tmp_path / 'sample.mp4'}", "height=360"]) == 0
    path = panscan_torch.plan(tmp_path / "sample.mp4", start=8, device="cpu")
    assert (path.layouts == Layout.STACK).all() and path.lifted.any(1).float().mean() > 0.5


def test_a_card_that_runs_no_kernel_leaves_the_work_to_the_cpu(monkeypatch, caplog):
    def no_kernel(*args, **kwargs):
        raise RuntimeError("CUDA error: no kernel image is available\nmore advice")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert find_device("auto") == torch.device("cpu")
    assert caplog.messages[0].endswith("as CUDA fails: CUDA error: no kernel image is available")


def test_a_copy_to_the_cpu_waits_for_its_data():
    class Copies(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            return kwargs["non_blocking"] if function.__name__ == "to" else function(*args)

    there, here = torch.zeros(1, device="meta"), torch.zeros(1)
    cpu, device = here.device, there.device
    with Copies():
        assert to_device(here, device) is True and to_device(there, cpu) is False


def test_a_device_resizes_bytes_as_the_cpu_does():
    class OnDevice(torch.Tensor):
        is_cpu = False

    frames = crossing(1)[0]
    apart = resized(frames.as_subclass(OnDevice), (96, 54)).int() - resized(frames, (96, 54)).int()
    assert apart.abs().max() <= 1 and apart.float().mean().abs() < 0.1


@pytest.mark.cuda
@pytest.mark.parametrize("method", [None, "paper"])
def test_cuda_plans_what_the_cpu_plans(method):
    frames = torch.cat([crossing(3)[0], crossing(2, seed=5)[0]])
    cpu, cuda = (CropPath.join(planned(frames, device=d, method=method)) for d in ("cpu", "cuda"))
    assert torch.equal(cpu.shots, cuda.shots)
    assert (cpu.boxes - cuda.boxes).abs().mean() < 2


@pytest.mark.footage
def test_the_window_finds_the_speakers_of_a_wide_debate(footage):
    path = panscan_torch.plan(footage / "clips/news/debate_wide_1080p.mp4", end=12, max_zoom=1)
    off_centre = (path.boxes[:, 0] + path.boxes[:, 2] / 2 - 960).abs()
    assert (off_centre > 500).float().mean() > 0.9


@pytest.mark.footage
def test_auto_layout_stacks_a_split_screen_and_finds_real_cuts(footage):
    path = panscan_torch.plan(
        footage / "clips/news/split_screen_interview.mp4", end=3, layout="auto"
    )
    assert (path.layouts == 1).all()
    path = panscan_torch.plan(footage / "clips/cinema/bikes_cuts.mp4", scorer="untrained")
    assert (path.shots.diff().nonzero()[:, 0] + 1).tolist() == [30, 76, 137, 187, 242]


def speed_of(luma):
    each = torch.arange(len(luma))
    window = FrameWindow(15, luma[:1], each[:1], luma.byte(), each / 15, each * 0)
    return measure_motion(window, False, Executor()).speed.mean()


def test_a_change_of_exposure_is_not_motion():
    world = 40 + 160 * texture(0, 288, 512, 16)[..., 0]
    assert speed_of(torch.stack([world, world * 1.1])) < 0.3
    world_moved = torch.cat([world[:, :128].roll(4, 0), world[:, 128:]], 1)
    assert speed_of(torch.stack([world, world_moved * 1.1])) > 1


def test_the_middle_pulls_hardest_where_no_subject_stands_out():
    def pull(frames):
        model = Model(LogLinear(CueConfig(("centre",))))
        maps = analyse(model.extractor, frames, torch.arange(len(frames)).double() / 15).maps[-1, 0]
        assert maps[:, 32].max() < 0.01
        return maps[:, 0].mean()

    plain = (70 + 60 * texture(0, 180, 320, 12)).byte().expand(30, -1, -1, -1)
    assert pull(plain) > 2 * pull(crossing(2)[0])


def test_a_chunks_shots_and_aspects_are_searched_in_one_call_and_get_the_same_boxes():
    frames = torch.cat([crossing(6)[0], crossing(2, seed=5)[0], crossing(4, seed=7)[0]])
    settings = build(PlanSettings, device="cpu", aspect=["9:16", "1:1"])
    model = Model.load(settings)
    model.executor.batch_sizes = ACCELERATOR_BATCHES
    planner = Planner(model, settings, SOURCE, read_guidance(settings, SOURCE))
    spec, times = planner.spec, torch.arange(len(frames)).double() / 15
    luma, rgb = luma_of(resized(frames, spec.luma_size)), resized(frames[::3], spec.rgb_size)
    with mock.patch.object(model.executor, "run", wraps=model.executor.run) as run:
        paths = planner.push(FrameBatch(times, luma, rgb), last=True)
    assert [call.args[0] for call in run.call_args_list].count(best_moves) == 1
    for path, aspect in zip(paths, settings.aspect, strict=True):
        alone = CropPath.join(planned(frames, aspect=aspect))
        assert path.shots[-1] == 2 and torch.equal(path.boxes, alone.boxes)


def test_a_frame_between_two_steps_gets_the_same_box_wherever_the_counting_began():
    boxes, halfway = torch.arange(16.0).view(4, 4), torch.tensor([0.5, 1.5])
    assert torch.equal(ease(boxes, halfway + 1, 0), ease(boxes[1:], halfway, 0))
