"""Labels in any alphabet."""

import unicodedata

import numpy as np
import pytest
from PIL import features

from zoo.errors import ZooError
from zoo.pictures import fonts
from zoo.pictures.lettering import Lettering

DEJAVU = next((file for file in fonts.installed() if file.stem == "DejaVuSans"), None)
needs_dejavu = pytest.mark.skipif(not DEJAVU, reason="DejaVu Sans is not installed")
needs_fribidi = pytest.mark.skipif(not features.check_feature("raqm"), reason="FriBiDi is not installed")


@pytest.fixture(autouse=True)
def no_installed_font(monkeypatch):
    monkeypatch.setattr(fonts, "installed", list)


def ink(text, font=DEJAVU):
    plate = Lettering(font).plate(text, "", 40, 2000)
    columns = np.flatnonzero(plate.any(0))
    return plate[:, columns[0] : columns[-1] + 1]


@pytest.mark.parametrize(
    ("text", "remedy"), [("a 打字", "fonts-noto-cjk"), ("พิมพ์", "Noto Sans Thai"), ("жизнь", "Cyrillic")]
)
def test_a_missing_letter_is_an_error_that_names_a_font(text, remedy):
    assert ink("plain_ASCII-1 (2)", None).any()
    with pytest.raises(ZooError, match=f"{remedy}.*--font"):
        Lettering().require(["plain", text])


@needs_dejavu
def test_an_installed_font_is_found_and_each_letter_differs(monkeypatch, tmp_path):
    (tmp_path / "damaged.ttf").write_text("no font")
    (tmp_path / "other.ttf").write_bytes(DEJAVU.read_bytes())
    monkeypatch.setattr(fonts, "installed", lambda: sorted(tmp_path.iterdir()))
    assert len({ink(letter, None).tobytes() for letter in "?ệλξжя"}) == 6
    np.testing.assert_array_equal(ink(unicodedata.normalize("NFD", "й"), None), ink("й"))


@needs_dejavu
@needs_fribidi
def test_hebrew_runs_from_the_right_and_arabic_is_joined():
    first = ink("ש")
    np.testing.assert_allclose(ink("שו")[:, -first.shape[1] :].sum(1), first.sum(1), atol=255)
    assert ink("سلم").any(0).all() and not ink("س\u200cل\u200cم").any(0).all()


@needs_dejavu
@pytest.mark.parametrize("text", ["שלום", "سلم", "x\u0301"])
def test_text_is_not_drawn_out_of_shape(monkeypatch, text):
    monkeypatch.setattr(features, "check_feature", lambda _: False)
    with pytest.raises(ZooError, match="FriBiDi"):
        Lettering(DEJAVU).require([text])


def test_long_labels_wrap_or_shrink_to_fit():
    line = Lettering().plate("some words", "90%", 20, 1000)
    wrapped = Lettering().plate("some words", "90%", 20, 80)
    assert wrapped.shape[1] <= 80 and len(wrapped) == 3 * len(line)
    assert wrapped.sum() == pytest.approx(line.sum(), rel=0.03)
    assert Lettering().plate("W" * 80, "90%", 20, 60).shape[1] <= 60
