"""A window that follows a person by their motion. It uses no later frame."""

import math
from collections.abc import Callable

import numpy as np

from zoo.video.background import Background, Blob
from zoo.video.rectangles import Rectangle, around
from zoo.video.thinning import Thinner

SHORT_SIDE = 96  # of the frames that are compared
LOOKS_A_SECOND = 10
MARGIN = 1.35  # the window's side over the person's longer one
_LEAST_SIDE = 0.15  # of the frame's height
_WALK = 0.25  # of the frame's height: further than a hand is likely to go alone
_REACH = 0.25  # of the person's size: what is nearer is part of them
_STEADY = 1.5  # the most that a walker's height changes between looks, as a ratio
_LEAST_WALK, _GONE_AFTER, _VISIT = 0.5, 2.0, 30.0  # seconds
_WIDEN_SECONDS, _NARROW_SECONDS = 0.12, 0.5


class Track:
    """Where the person is. It changes only when most of them moves.

    Attributes:
        box: None while nobody is seen.
        whole: it is known to hold a whole person, who has walked, and not just a limb.
        others: what else moves, such as a hand outside the box or a passer-by.
    """

    def __init__(self, frame: Rectangle) -> None:
        self._frame = frame
        self.box: Rectangle | None = None
        self.whole = False
        self.others: list[Rectangle] = []
        # Where the person may be part of the background, and so differ from it only in part.
        self._origin: Rectangle | None = None
        self._body: Rectangle | None = None
        self._set_out = 0.0, frame
        self._seen = self._stirred = self._others_seen = self._visit_began = 0.0

    def background_changed(self) -> None:
        self._origin, self._body, self.others = self.box, None, []

    def update(self, seconds: float, blobs: list[Blob]) -> None:
        moving = [blob.box for blob in blobs if blob.moving]
        if self.box is None:
            if moving:
                self._begin(seconds, max(moving, key=lambda box: box.size))
            return
        box, reach = self.box, _REACH * self.box.size
        still = [blob.box for blob in blobs if not (blob.moving or blob.ghost) and blob.box.gap(box) < 0]
        near = [each for each in moving if each.gap(box) < reach]
        if near:
            self._stirred = seconds
            stirring = around(*near)
            body = around(stirring, *(each for each in still if each.gap(stirring) < reach))
            if body.size >= box.size / 2 or not self.whole:
                self._move(seconds, body)
        if near or still or (self.whole and (self._origin or any(blob.box.gap(box) < 0 for blob in blobs))):
            self._seen = seconds
        if moving:
            if not self.others:
                self._visit_began = seconds
            self.others, self._others_seen = moving, seconds
        elif seconds - self._others_seen > _GONE_AFTER:
            self.others = []

        gone = seconds - self._seen > _GONE_AFTER
        if moving and not near:
            visitor = max(moving, key=lambda each: each.size)
            stays = seconds - max(self._stirred, self._visit_began) > _VISIT and visitor.size > box.size / 3
            if gone or stays:
                self._begin(seconds, visitor)
        elif gone and self.whole:
            self.box, self.others = None, []

    def _begin(self, seconds: float, box: Rectangle) -> None:
        self.box = self._origin = self._body = box
        self._set_out = seconds, box
        self.whole, self._seen, self._stirred = False, seconds, seconds

    def _move(self, seconds: float, body: Rectangle) -> None:
        # A walker keeps their size and moves in small steps. Patches that a shaken camera shows do neither.
        last, self._body = self._body, body
        if last is None or not (
            1 / _STEADY < body.height / last.height < _STEADY
            and math.dist(last.centre, body.centre) < _STEADY * body.size / 2
        ):
            self._set_out = seconds, body
        if self._origin and self._has_walked(seconds, body):
            self._origin, self.whole = None, True
        self.box = around(body, self._origin) if self._origin and body.gap(self._origin) < 0 else body

    def _has_walked(self, seconds: float, body: Rectangle) -> bool:
        began, start = self._set_out
        came_in = start.left <= 0 or start.right >= self._frame.right
        far = body.size if came_in or self.whole else max(body.size, _WALK * self._frame.height)
        is_upright = body.height > 1.2 * body.width
        return is_upright and seconds - began >= _LEAST_WALK and math.dist(start.centre, body.centre) >= far


class MotionWindow:
    """Give it every frame in order. It looks at only some, and glides in between."""

    def __init__(self, seconds: float, small: np.ndarray) -> None:
        self._frame = Rectangle(0, 0, *small.shape[:2])
        self._background, self._track = Background(seconds, small), Track(self._frame)
        self._looks, self._seconds = Thinner(LOOKS_A_SECOND), seconds
        self._window = self._target = self._frame

    def follow(self, seconds: float, small: Callable[[], np.ndarray]) -> Rectangle:
        """The window, as shares of the frame."""
        elapsed, self._seconds = seconds - self._seconds, seconds
        if self._looks.keeps(seconds):
            box = self._track.box
            blobs = self._background.compare(seconds, small(), box and self._with_margin(box))
            if blobs is None:
                self._track.background_changed()
            else:
                self._track.update(seconds, blobs)
            self._target = self._aim()
        step = np.subtract(self._target, self._window)
        lag = np.where(step * (-1, -1, 1, 1) > 0, _WIDEN_SECONDS, _NARROW_SECONDS)
        self._window = Rectangle(*(self._window - step * np.expm1(-elapsed / lag)).tolist())
        return self._square(self._window, self._window.size).scaled(
            1 / self._frame.height, 1 / self._frame.width
        )

    def _aim(self) -> Rectangle:
        track = self._track
        if track.box is None:
            return self._frame
        # A limb says nothing of where the head and feet are.
        least = self._frame.height * (_LEAST_SIDE if track.whole else 1)
        # The margin alone is not worth black bars.
        side = min(MARGIN * track.box.size, max(self._frame.height, track.box.width))
        person = self._square(track.box, max(side, least))
        return around(person, *track.others)

    def _with_margin(self, box: Rectangle) -> Rectangle:
        top, left = max(box.top - 2, 0), max(box.left - 2, 0)
        return Rectangle(top, left, box.bottom + 2, box.right + 2)

    def _square(self, box: Rectangle, side: float) -> Rectangle:
        return box.square(side, self._frame.height, self._frame.width)
