"""How the window moves, given what matters."""

import math
from fractions import Fraction

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from staged import blob, centres, head, plan, shows, stage

from panscan_torch.config.options import build
from panscan_torch.config.plan import LAYOUTS, PlanSettings
from panscan_torch.croppath import Box
from panscan_torch.cues.detector import Kind
from panscan_torch.search.easing import ease
from panscan_torch.search.layouts import layouts_for
from panscan_torch.search.scene import Scene
from panscan_torch.search.scores import StateScorer
from panscan_torch.search.states import States
from panscan_torch.search.timing import Timing
from panscan_torch.search.windows import CUT_STAY, Windows

ONE_WINDOW = {"layout": "crop", "max_zoom": 1}


def crossing(seconds):
    return lambda time: blob(0.06 + 0.88 * time / seconds)


def jumps(path):
    return (centres(path).diff().abs() > 0.1).nonzero()[:, 0] + 1


def test_window_scores_are_the_sums_and_means_of_eqs_5_and_8():
    settings, picture = build(PlanSettings, method="paper", window=0.6), Box(0, 0, 64, 36)
    states = States.of(picture, Fraction(1), ["crop"], 1.3, settings, Timing(25, 0, None))
    windows = states.windows
    relevance = torch.rand(2, 36, 64, generator=torch.Generator().manual_seed(0))
    scorer = StateScorer(
        states, picture, Fraction(1), settings.style, (36, 64), torch.device("cpu")
    )
    scores, kept, *_ = scorer(Scene(relevance, *[None] * 4))
    means = (scores + windows.standing_penalties(settings.style)).flatten(1)
    for at, (x, y, w, h) in list(enumerate(windows.boxes.view(-1, 4).int().tolist()))[::97]:
        inside = relevance[:, y : y + h, x : x + w]
        torch.testing.assert_close(means[:, at], inside.mean((1, 2)))
        torch.testing.assert_close(
            kept.flatten(1)[:, at], inside.sum((1, 2)) / relevance.sum((1, 2))
        )


@given(
    st.integers(16, 4000),
    st.integers(16, 4000),
    st.fractions(Fraction(1, 10), 10, max_denominator=50),
    st.floats(1, 4),
    st.sampled_from([1, 1, 0.9, 0.3]),
)
def test_every_window_is_inside_the_picture_on_even_pixels(width, height, aspect, zoom, smallest):
    picture = Box(4, 6, width, height)
    scales = layouts_for(picture, aspect, LAYOUTS, smallest, zoom).scales
    boxes = Windows(picture, aspect, scales).boxes.view(-1, 4)
    assert (boxes % 2 == 0).all() and (boxes[:, 2:] >= 2).all()
    assert (boxes[:, :2] >= torch.tensor([4, 6])).all()
    assert (boxes[:, :2] + boxes[:, 2:] <= torch.tensor([4 + width, 6 + height])).all()


@given(st.lists(st.integers(0, 50), min_size=2, max_size=20), st.integers(1, 5))
def test_easing_stays_among_the_nearby_boxes(positions, radius):
    steps = torch.tensor(positions, dtype=torch.float64)[:, None].repeat(1, 4)
    places = torch.linspace(0, len(steps) - 1, 57, dtype=torch.float64)
    for place, x in zip(
        places.round().int().tolist(), ease(steps, places, radius)[:, 0], strict=True
    ):
        near = positions[max(place - radius - 1, 0) : place + radius + 2]
        assert min(near) - 1e-9 <= x <= max(near) + 1e-9


def test_a_fidgeting_subject_is_held_exactly_still():
    path = plan(stage(lambda time: [blob(0.7 + 0.03 * math.sin(3 * time))], 12))
    assert len(path.boxes.unique(dim=0)) == 1
    assert abs(centres(path)[0] - 0.7) < 0.02


@pytest.mark.parametrize("seconds", [2, 5, 30])
@pytest.mark.parametrize("camera", ["calm", "action"])
def test_a_crossing_subject_stays_whole_and_the_pan_never_turns_back(seconds, camera):
    subject = crossing(seconds)
    path = plan(stage(lambda time: [subject(time)], seconds), camera=camera)
    assert shows(path, subject).float().mean() >= 0.95
    assert (centres(path).diff() > -1e-4).all() and not len(jumps(path))


def test_a_slow_pan_does_not_stop_and_start():
    path = plan(stage(lambda time: [crossing(30)(time)], 30))
    speed = centres(path).diff()[200:550]
    assert speed.min() > 0.4 * speed.mean() and speed.max() < 1.6 * speed.mean()


def test_a_move_starts_before_the_subject_does_and_eases_in_and_out():
    path = plan(stage(lambda time: [blob(0.3 + 0.3 * min(max(time - 5, 0), 1))], 12))
    speed = centres(path).diff()
    moving = speed.nonzero()[:, 0]
    assert path.times[moving[0]] < 5 and (moving.diff() == 1).all()
    assert speed.diff().abs().max() < 0.12 * speed.max()


def test_the_speed_limit_holds():
    path = plan(stage(lambda time: [crossing(2)(time)], 2), max_speed=0.5, max_zoom=1)
    assert 0.3 < (path.boxes[:, 0].diff() * 25 / path.boxes[0, 2]).max() <= 0.52


@pytest.mark.parametrize(("size", "rate"), [((640, 360), 15), ((3840, 2160), 60), ((1280, 720), 4)])
def test_size_and_frame_rate_hardly_change_the_path(size, rate):
    def subjects(time):
        return [blob(0.2 + 0.1 * min(max(time - 3, 0), 5))]

    usual, other = plan(stage(subjects, 12)), plan(stage(subjects, 12, size, rate))
    assert (centres(usual)[::25] - centres(other)[::rate]).abs().max() < 0.025


def test_the_window_jumps_exactly_on_a_cut():
    path = plan(stage(lambda time: [blob(0.2 if time < 2.07 else 0.8)], 4, cuts=[2.07]))
    assert jumps(path).tolist() == [52] and len(path.boxes.unique(dim=0)) == 2


def test_a_shot_too_short_to_be_analysed_still_gets_boxes():
    path = plan(stage(lambda time: [blob(0.8)], 3.1, cuts=[1.03, 1.1, 3.03]))
    assert len(path) == 78 and ((centres(path) - 0.8).abs() < 0.02).all()


def test_a_long_gap_between_frames_is_bridged():
    times = [frame / 25 + 9000 * (frame >= 50) for frame in range(100)]
    path = plan(stage(lambda time: [blob(0.3 if time < 5 else 0.5)], 0, times=times))
    assert path.times.tolist() == times and shows(path, lambda time: blob(0.5))[60:].all()


def conversation(turn):
    def subjects(time):
        left = time // turn % 2 == 0
        people = (0.15, 1 if left else 0.15), (0.85, 0.15 if left else 1)
        return [head(x, weight=weight) for x, weight in people]

    return subjects


@pytest.mark.parametrize("lookahead", ["auto", None, 30])
def test_the_window_cuts_between_distant_speakers(lookahead):
    path = plan(stage(conversation(4), 12), lookahead=lookahead, **ONE_WINDOW)
    assert (path.times[jumps(path)] - torch.tensor([4, 8])).abs().max() < 0.4
    assert len(path.boxes.unique(dim=0)) == 2


def test_quick_turns_never_make_the_window_stay_under_its_least():
    path = plan(stage(conversation(1.1), 20), **ONE_WINDOW)
    assert (path.times[jumps(path)].diff() >= CUT_STAY - 0.01).all()
    assert (((centres(path) - 0.5).abs() - 0.35).abs() < 0.03).all()


def test_the_window_neither_slices_a_face_nor_rests_between_two_people():
    people = [head(x) for x in (0.32, 0.68)]
    path = plan(stage(lambda time: people, 4), **ONE_WINDOW)
    assert any(shows(path, lambda time, each=each: each).all() for each in people)
    assert (centres(path) - 0.5).abs().min() > 0.14


@pytest.mark.parametrize("size", [(720, 1280), (960, 720)])
def test_a_tall_source_is_scanned_up_and_down_with_headroom(size):
    path = plan(
        stage(lambda time: [blob(0.5, 0.4, 0.1, 0.08, kind=Kind.HEAD)], 3, size), aspect="16:9"
    )
    _, top, width, height = path.boxes[0].tolist()
    assert width == size[0] and 0.3 < (0.4 * size[1] - top) / height < 0.47


def test_a_tighter_window_moves_on_both_axes():
    def subject(time):
        return blob(0.2 + 0.1 * time, 0.2 + 0.1 * time, 0.06, 0.1)

    path = plan(stage(lambda time: [subject(time)], 6), aspect="1:1", window=0.5, max_zoom=1)
    assert shows(path, subject).all()
    assert (path.boxes[-1, :2] - path.boxes[0, :2] > 200).all()


def test_the_tightest_window_can_be_searched():
    subject = blob(0.7, 0.3, 0.03, 0.08)
    path = plan(stage(lambda time: [subject], 2), window=0.3)
    assert path.boxes[0, 3] < 250 and shows(path, lambda time: subject).all()


def test_the_still_camera_has_one_position_a_shot():
    path = plan(stage(lambda time: [crossing(20)(time)], 20, cuts=[10]), camera="still")
    assert len(path.boxes.unique(dim=0)) == 2


@pytest.mark.parametrize(("lookahead", "half"), [("auto", 400), (30, 6)])
def test_the_still_camera_stays_however_much_a_move_would_earn(lookahead, half):
    def subjects(time):
        return [blob(0.15 if time < half else 0.85)]

    scene = stage(subjects, 0, times=[2.0 * n for n in range(half)], size=(320, 180))
    assert len(plan(scene, camera="still", lookahead=lookahead).boxes.unique(dim=0)) == 1


def test_the_centre_penalty_pulls_towards_the_centre():
    scene = stage(lambda time: [blob(0.85)], 2)
    assert centres(plan(scene))[0] > 0.8
    assert centres(plan(scene, penalty={"centre": 20}))[0] == pytest.approx(0.5, abs=0.002)


def test_attention_that_swings_quickly_does_not_swing_the_window():
    def subjects(time):
        left = time % 2 < 1
        return [blob(0.35, weight=1 if left else 0.6), blob(0.65, weight=0.6 if left else 1)]

    assert len(plan(stage(subjects, 12), max_zoom=1).boxes[60:].unique(dim=0)) == 1


@pytest.mark.parametrize("rival", [0.5, 0.3])
def test_even_strong_swings_of_attention_do_not_send_the_window_to_and_fro(rival):
    def subjects(time):
        left = time % 2 < 1
        return [blob(0.35, weight=1 if left else rival), blob(0.65, weight=rival if left else 1)]

    def turns(**settings):
        speed = centres(plan(stage(subjects, 12), max_zoom=1, **settings)).diff()
        return speed[speed != 0].sign().diff().count_nonzero()

    assert turns() <= 1 and turns(penalty={"turn": 0, "start": 0.07}) > 4


@pytest.mark.parametrize("change", [1.2, 6.8])
def test_a_change_of_speaker_too_near_a_cut_brings_no_whip_pan(change):
    def subjects(time):
        weights = (1, 0.3) if time < change else (0.3, 1)
        return [head(x, weight=w) for x, w in zip((0.3, 0.7), weights, strict=True)]

    assert len(plan(stage(subjects, 8), **ONE_WINDOW).boxes.unique(dim=0)) <= 2


def test_the_window_waits_where_it_is_while_nothing_is_in_sight():
    def path(weight):
        return plan(stage(lambda time: [blob(0.2) if time < 3 else blob(0.8, weight=weight)], 9))

    assert len(path(0.02).boxes.unique(dim=0)) == 1
    assert centres(path(1))[-1] > 0.7


def test_a_long_hold_outlasts_a_brief_stray_but_not_a_lasting_one():
    def path(until):
        return plan(stage(lambda time: [blob(0.58 if 9 < time < until else 0.5)], 16), max_zoom=1)

    assert len(path(9.7).boxes.unique(dim=0)) == 1
    assert shows(path(99), lambda time: blob(0.58))[250:].all()
    assert centres(path(99))[-1] > 0.55
