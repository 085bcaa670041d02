import math

import keras
import numpy as np
import pytest

import zoo
from zoo.layers import ConvNorm


def tap_shapes(model, frames):
    taps = keras.Model(model.input, [model.tap(name) for name in ("middle", "late", "last", "features")])
    return [tuple(tap.shape[1:]) for tap in taps(np.zeros((1, frames, 112, 112, 3), "uint8"))]


def gigaflops(model):
    units = [layer for layer in model.layers if isinstance(layer, ConvNorm)]
    maps = keras.Model(model.input, [unit.output for unit in units])(
        np.zeros((1, *model.spec.shape), "uint8")
    )
    sizes = zip(units, maps, strict=True)
    return sum(2e-9 * math.prod(unit.kernel.shape) * math.prod(y.shape[:-1]) for unit, y in sizes)


def test_mdn_has_the_papers_cost_and_the_shapes_of_i3d():
    model = zoo.build("mdn", 101)
    assert tap_shapes(model, 25) == [(13, 14, 14, 480), (7, 7, 7, 768), (7, 7, 7, 1024), (1024,)]
    assert gigaflops(model) == pytest.approx(48.54, rel=0.06)


def test_the_small_grids_follow_the_clips_length():
    model = zoo.build("mdn-small", 10)
    assert model.spec == zoo.InputSpec(16, (112, 112), interval=0.1, crop=0.85)
    for frames, middle, late in [(16, 8, 4), (25, 13, 7), (1, 1, 1)]:
        grids = [shape[:-1] for shape in tap_shapes(model, frames)]
        assert grids == [(middle, 14, 14), (late, 7, 7), (late, 7, 7), ()]


def test_width_scales_the_channels_in_multiples_of_16():
    model = zoo.build("mdn", 2, None, width=0.3, size=32)
    assert [model.tap(name).shape[-1] for name in ("middle", "late", "features")] == [144, 224, 304]


@pytest.mark.parametrize(("name", "precision"), [("mdn-small", "float32"), ("mdn", "bfloat16")])
def test_fit_learns_which_way_time_runs(name, precision):
    keras.utils.set_random_seed(0)
    model = zoo.build(name, ["brighten", "darken"], width=0.1, size=16, dropout=0, precision=precision)
    noise = np.random.default_rng(0).integers(0, 50, (4, 5, 16, 16, 3))
    brighten = (noise + np.arange(0, 250, 50)[:, None, None, None]).astype("uint8")
    clips, labels = np.concatenate([brighten, brighten[:, ::-1]]), np.repeat([0, 1], 4)
    model.fit(np.tile(clips, (60, 1, 1, 1, 1)), np.tile(labels, 60), batch_size=8, shuffle=False, verbose=0)
    np.testing.assert_array_equal(np.argmax(model(clips), -1), labels)


@pytest.mark.parametrize(
    "option", [{"weights": "kinetics"}, {"width": 0}, {"interval": -1}, {"frames": 0}, {"dropout": 1}]
)
def test_bad_options_are_named(option):
    with pytest.raises(zoo.ZooError, match=next(iter(option))):
        zoo.build("mdn-small", 2, **option)
