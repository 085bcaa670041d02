import random

import pytest

from zoo.converters.times import parse_time
from zoo.errors import ZooError


def spellings(milliseconds):
    whole, fraction = divmod(milliseconds, 1000)
    minutes, seconds = divmod(whole, 60)
    for mark in ".,":
        tail = f"{mark}{fraction:03}"
        yield f"{whole}{tail}"
        yield f" {whole}{tail} S"
        yield f"{minutes}:{seconds:02}{tail}"
        yield f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}{tail}"
        yield f"{minutes}m{seconds}{tail}s"
    yield f"{whole:,}.{fraction:03}"
    yield f"{milliseconds}ms"
    yield f"{minutes // 60} h {minutes % 60} min {seconds} sec {fraction} ms"


def test_every_spelling_of_a_time_agrees():
    rng = random.Random(0)
    for _ in range(500):
        milliseconds = rng.randrange(10 ** rng.randint(1, 8))
        for text in spellings(milliseconds):
            assert parse_time(text) == milliseconds / 1000, text


def test_any_text_is_a_time_or_a_clear_error():
    rng = random.Random(1)
    read = 0
    for _ in range(5000):
        text = "".join(rng.choices("00112599::.,, -+ehms²٣", k=rng.randrange(8)))
        try:
            assert 0 <= parse_time(text) < float("inf"), text
            read += 1
        except ZooError as error:
            assert repr(text) in str(error)
    assert read > 500


@pytest.mark.parametrize(
    "text",
    ["", "-1", "nan", "inf", "1e999", "1:75", "1:60:00", "0:01:15:12", "1:15 PM", "1.2.3", "1_0", "s", "1²"],
)
def test_what_is_not_a_time(text):
    with pytest.raises(ZooError):
        parse_time(text)
