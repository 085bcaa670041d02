"""Following a person by motion, in drawn rooms where the person's true place is known."""

import cv2
import numpy as np
import pytest

from zoo.video.motion import MotionWindow
from zoo.video.rectangles import Rectangle

HEIGHT, WIDTH = 96, 170
TOP, TALL, WIDE = 50, 32, 12
ROOM = cv2.resize(np.random.default_rng(0).integers(110, 190, (8, 12, 3), np.uint8), (WIDTH, HEIGHT))
NOISE = np.random.default_rng(1).normal(0, 1, (17, HEIGHT, WIDTH, 3)).astype(np.float32)


def draw(left, hand=None, light=1.0, visitor=None):
    room = ROOM.copy()
    for x, shirt in ((left, (30, 40, 90)), (visitor, (100, 20, 20))):
        if x is not None:
            cv2.rectangle(room, (round(x), TOP), (round(x) + WIDE - 1, TOP + TALL - 1), shirt, -1)
    if hand is not None:
        corner = np.array([round(left + WIDE + 2 + 2 * np.sin(6 * hand)), TOP + 8])
        cv2.rectangle(room, corner, corner + 3, (250, 230, 60), -1)
    return room * np.float32(light)


def walk(seconds, *stops):
    """The left side, between (second, left) stops."""
    return np.interp(seconds, *zip(*stops, strict=True))


def follow(scene, times, noise=3):
    """Each time's window, in pixels."""

    def picture(number):
        return np.clip(scene(times[number]) + noise * NOISE[number % len(NOISE)], 0, 255).astype(np.uint8)

    motion = MotionWindow(times[0], picture(0))
    return {
        round(float(seconds), 3): motion.follow(seconds, lambda n=number: picture(n)).scaled(HEIGHT, WIDTH)
        for number, seconds in enumerate(times)
    }


def holds(window, left):
    top, start, bottom, end = np.round(window)
    return top <= TOP and bottom >= TOP + TALL and start <= left + 1 and end >= left + WIDE - 1


def is_close_on(window, left):
    return holds(window, left) and window.size < 2 * TALL


def is_whole(window):
    return np.allclose(window, Rectangle(0, 0, HEIGHT, WIDTH), atol=1)


def comes_in(seconds):
    return walk(seconds, (1, -WIDE), (5, 90))


def test_noise_flicker_and_lights_are_nobody():
    def scene(seconds):
        room = draw(None, light=(0.4 if 3 < seconds < 6 else 1) * (1 + 0.08 * np.sin(40 * seconds)))
        room[10:25, 20:40] += 70 * (seconds > 8)  # a lamp
        room[5:30, 120:150] = 400  # a window, burnt out
        return room

    assert all(map(is_whole, follow(scene, np.arange(0, 12, 0.1), noise=8).values()))


def test_it_follows_smoothly_and_alike_at_any_rate():
    runs = {rate: follow(lambda s: draw(comes_in(s)), np.arange(8 * rate) / rate) for rate in (5, 25, 60)}
    for windows in runs.values():
        assert is_whole(windows[0.8])
        assert all(holds(window, comes_in(seconds)) for seconds, window in windows.items() if seconds > 1.5)
        assert is_close_on(windows[7.8], 90)
        np.testing.assert_allclose(windows[7.8], runs[25][7.8], atol=2)
    assert np.abs(np.diff(list(runs[25].values()), axis=0)).max() < 0.05 * WIDTH


def test_later_frames_change_nothing():
    times = np.arange(0, 6, 0.1)
    stays = follow(lambda s: draw(comes_in(s)), times)
    vanishes = follow(lambda s: draw(comes_in(s) if s < 4.05 else None), times)
    assert [stays[s] == vanishes[s] for s in stays if s < 4.05] == [True] * 41


@pytest.mark.parametrize("dusk", [1, 0.5])
def test_an_hour_of_sitting_and_then_a_hand(dusk):
    def scene(seconds):
        light = np.interp(seconds, (10, 3600), (1, dusk))
        return draw(comes_in(seconds), hand=seconds if seconds > 3600 else None, light=light)

    windows = follow(scene, np.r_[0:10:0.1, 10:3600:10, 3600:3606:0.1])
    assert all(is_close_on(window, 90) for seconds, window in windows.items() if seconds > 8)


@pytest.mark.parametrize("light", [0.05, 0.5, 1.3])
def test_switching_the_lights_keeps_a_still_person(light):
    def scene(seconds):
        left = walk(seconds, (1, -WIDE), (5, 90), (22, 90), (25, 20))
        return draw(left, hand=seconds if 16 < seconds < 21 else None, light=light if 9 < seconds < 14 else 1)

    windows = follow(scene, np.arange(0, 29, 0.1))
    assert all(is_close_on(window, 90) for seconds, window in windows.items() if 8 < seconds < 22)
    assert is_close_on(windows[28.9], 20)


def test_there_from_the_start_then_away_then_back():
    def place(seconds):
        return walk(seconds, (6, 100), (10, -2 * WIDE), (17, -2 * WIDE), (20, 50))

    windows = follow(lambda s: draw(place(s), hand=s if s < 6 else None), np.arange(0, 24, 0.1))
    assert all(holds(window, place(seconds)) for seconds, window in windows.items() if place(seconds) > 0)
    assert all(window.height > HEIGHT - 1 for seconds, window in windows.items() if seconds < 6)
    assert windows[9.4].right < 100  # the ghost is left behind
    assert is_whole(windows[16.5])
    assert is_close_on(windows[23.9], 50)


def test_a_passer_by_does_not_take_the_crop_away():
    def scene(seconds):
        return draw(comes_in(seconds), visitor=walk(seconds, (8, -WIDE), (10, 35), (12, -WIDE)))

    windows = follow(scene, np.arange(0, 18, 0.1))
    assert all(holds(window, 90) for seconds, window in windows.items() if seconds > 5)
    assert holds(windows[10.0], 35)
    assert is_close_on(windows[17.9], 90)


def test_a_panning_camera_is_not_cropped_to_its_scenery():
    wide = cv2.resize(np.random.default_rng(2).integers(0, 256, (12, 60, 3), np.uint8), (3 * WIDTH, HEIGHT))

    def scene(seconds):
        left = round(WIDTH * (1 + np.sin(seconds / 2) ** 3))
        return wide[:, left : left + WIDTH]

    assert all(window.height > HEIGHT - 1 for window in follow(scene, np.arange(0, 12, 0.1)).values())
