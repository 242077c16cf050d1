"""Finding captions, slides, panels and insets in composed frames."""

import numpy as np
import pytest
from lettered import HEIGHT, RATE, SIZE, WIDTH, Words, footage, lettering, slide, subtitled
from PIL import Image, ImageDraw

BULLETS = [
    Words(text, at=(60, 70 + 50 * row), size=24, anchor="lm")
    for row, text in enumerate(["Rainfall by month", "1. A wet spring", "2. Dry until October"])
]
INSET = np.array([470, 240, 630, 350])
FACE = (550 / WIDTH, 285 / HEIGHT, 30 / WIDTH, 40 / HEIGHT, 1)


def captions(found):
    """Each caption's box in pixels, its first frame and the frame after its last."""
    latest = {row[0]: row for row in found.captions.flatten(0, 1).tolist() if row[0]}
    spans = [
        (np.array(row[1:5]) * SIZE, *np.round(np.array(row[5:]) * RATE)) for row in latest.values()
    ]
    return sorted((each for each in spans if each[1] < each[2]), key=lambda each: each[1])


def with_inset(picture, number, moves=True):
    inset = Image.new("RGB", tuple(INSET[2:] - INSET[:2]), (30, 24, 20))
    nod = 3 * (number // 6 % 2) * moves
    ImageDraw.Draw(inset).ellipse((65, 25 + nod, 95, 65 + nod), (230, 180, 140))
    picture = picture.copy()
    picture.paste(inset, tuple(INSET[:2]))
    return picture


def test_subtitles_are_found_on_their_exact_frames_even_back_to_back():
    lines = [
        Words("We should have taken the other road home", 7, 29),
        Words("Nobody asked you to follow me out there", 29, 52),
        Words("Then why did you wait?", 56, 80),
    ]
    found = captions(lettering(subtitled(90, lines)))
    assert [each[1:] for each in found] == [(each.first, each.stop) for each in lines]
    for (box, *_), words in zip(found, lines, strict=True):
        assert np.abs(box - words.box).max() < 9


def test_reading_many_frames_at_once_as_an_accelerator_does_finds_the_same():
    pictures = subtitled(60, [Words("Then why did you wait?", 7, 29), Words("For you", 35, 55)])
    singly, together = lettering(pictures), lettering(pictures, at_once=4)
    assert len(captions(singly)) == 2
    for one, other in zip(singly, together, strict=True):
        assert np.allclose(one, other, atol=1e-4)


def test_a_lower_third_is_a_caption_but_a_logo_and_a_ticker_are_not():
    name = Words("Harbour master since 1998", at=(40, 280), anchor="lm")
    logo = Words("NEWS 24", at=(580, 30))
    ticker = Words("Ferries are running late today " * 4, at=(0, 340), anchor="lm", speed=3)
    found = lettering(subtitled(45, [name, logo, ticker]))
    assert all(np.abs(box - name.box).max() < 9 for box, *_ in captions(found))
    lines = found.lines[-1]
    assert lines[:, 5].sum() == 1 and (lines[:, 4] > 0).sum() >= 3
    assert not found.content.any()


def test_footage_has_no_lettering():
    found = lettering(subtitled(45, []))
    assert not (found.captions.any() or found.content.any() or found.inset.any())


def test_a_title_over_footage_is_content_while_it_is_up():
    title = Words("The Long Way Round", 0, 25, at=(320, 150), size=48)
    found = lettering(subtitled(45, [title]))
    assert np.abs(found.content[3, :4].numpy() * SIZE - title.box).max() < 16
    assert not found.content[5:].any() and not found.captions.any()


def test_a_slide_is_content_as_far_as_it_reaches():
    found = lettering([slide(BULLETS)] * 13)
    boxes = np.stack([each.box for each in BULLETS])
    reach = np.r_[boxes.min(0)[:2], boxes.max(0)[2:]]
    margins = (found.content[:, :4].numpy() * SIZE - reach) * [-1, -1, 1, 1]
    assert (found.content[:, 4] == 1).all() and margins.min() > 0 and margins.max() < 16
    assert not found.captions.any()


def test_a_slide_that_is_built_up_in_one_half_keeps_room_for_the_other():
    content = lettering([slide(BULLETS[:2])] * 13 + [slide(BULLETS)] * 13).content.numpy()
    assert content[0, 2] < 0.5 and content[-1, 2] == pytest.approx(1 - content[-1, 0], abs=1e-3)


def test_a_dialogue_over_a_dimmed_screen_is_the_content_while_it_is_open():
    behind = slide(BULLETS)
    dimmed = behind.point(lambda level: 0.7 * level)
    ImageDraw.Draw(dimmed).rectangle((380, 120, 600, 260), "white")
    Words("Save changes?", at=(490, 190), size=20).draw(dimmed, 0, "black", outline=0)
    content = lettering([behind] * 24 + [dimmed] * 24 + [behind] * 24).content[:, :4].numpy() * SIZE
    assert content[len(content) // 2] == pytest.approx([380, 120, 600, 260], abs=18)
    assert content[-1] == pytest.approx(content[0])


def test_a_program_shows_the_panel_in_which_things_change():
    pictures = []
    for number in range(0, 90, 6):
        picture = Image.new("RGB", (WIDTH, HEIGHT), (30, 30, 34))
        for x1, x2 in (0, 150), (420, WIDTH):
            ImageDraw.Draw(picture).rectangle((x1, 0, x2, HEIGHT), (56, 56, 60))
        for row in range(12):
            typed = "total = sum(prices[row])" * (row < number // 6)
            for x, text in (12, "notes.txt"), (165, typed), (435, "12 tests passed"):
                Words(text, at=(x, 30 + 22 * row), size=12, anchor="lm").draw(picture, 0, outline=0)
        pictures += [picture] * 6
    content = lettering(pictures).content
    assert content[0, 4] == 0.5
    assert content[-6:].unique(dim=0).tolist() == [
        pytest.approx([150 / WIDTH, 0, 420 / WIDTH, 1, 1], abs=0.01)
    ]


@pytest.mark.parametrize("ground", ["slide", "footage"])
def test_an_inset_is_found_by_its_edges(ground):
    grounds = [slide(BULLETS)] * 45 if ground == "slide" else map(Image.fromarray, footage(45))
    found = lettering([with_inset(each, number) for number, each in enumerate(grounds)], FACE)
    inside = (found.inset[2:, :4].numpy() * SIZE - INSET) * [1, 1, -1, -1]
    assert inside.min() >= -0.5 and inside.max() < 4
    assert (found.content[2:, 2] * WIDTH < INSET[0] + 4).all() and found.content[2:, 4].all()


def test_a_presenter_who_is_cut_out_gets_a_box_around_the_face():
    pictures = [slide(BULLETS) for _ in range(55)]
    for number, picture in enumerate(pictures):
        nod = 3 * (number // 6 % 2)
        ImageDraw.Draw(picture).ellipse((535, 265 + nod, 565, 305 + nod), (170, 120, 90))
    x1, y1, x2, y2 = lettering(pictures, FACE).inset[-1, :4].numpy() * SIZE
    assert 490 < x1 < 530 and 235 < y1 < 260 and 570 < x2 < 610 and 315 < y2 < 345


def test_a_photograph_on_a_slide_and_a_face_in_a_scene_are_no_insets():
    found = lettering([with_inset(slide(BULLETS), 0, moves=False)] * 25, FACE)
    assert not found.inset.any() and found.content[-1, 2] * WIDTH >= INSET[2]
    assert not lettering(subtitled(45, []), FACE).inset.any()


def test_a_photograph_that_is_replaced_by_another_is_no_inset():
    pictures = [with_inset(slide(BULLETS), 0)] * 30 + [with_inset(slide(BULLETS), 6)] * 20
    assert not lettering(pictures, FACE).inset.any()
