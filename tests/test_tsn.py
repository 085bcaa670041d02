import keras
import numpy as np
import pytest

from zoo.errors import ZooError
from zoo.layers import ConvNorm, NonLocal
from zoo.models.recipe import Probe
from zoo.models.tsn import tsn
from zoo.weights import skipping

CLASSES = ("sit", "stand", "wave")
CLIPS = np.random.default_rng(0).integers(0, 256, (3, 2, 40, 40, 3), dtype="uint8")


def small(weights="default", **options):
    keras.utils.set_random_seed(0)
    return tsn(CLASSES, weights, **{"backbone": "resnet18", "frames": 2, "size": 40, **options})


def layers_of(network, kind):
    return [layer for layer in network.layers if isinstance(layer, kind)]


def values(variables):
    return np.concatenate([variable.numpy().ravel() for variable in variables])


def unfreeze(network):
    for layer in network.layers:
        layer.trainable = True


def train_one_step(network):
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    network.compile(keras.optimizers.SGD(0.01), loss, run_eagerly=True)
    network.train_on_batch(CLIPS, np.arange(3))


def test_the_default_is_resnet50_with_only_its_classifier_training():
    with skipping():
        blueprint = tsn([str(number) for number in range(400)])
    network = blueprint.network
    assert (network.input.name, network.input.dtype) == ("frames", "uint8")
    assert (network.input_shape, network.output_shape) == ((None, 8, 224, 224, 3), (None, 400))
    assert network.get_layer(blueprint.taps["features"]).output.shape == (None, 8, 2048)
    assert [weight.path for weight in network.trainable_weights] == ["classifier/kernel", "classifier/bias"]
    unfreeze(network)
    assert len(values(network.trainable_weights)) == 24_327_632


@pytest.mark.parametrize(
    ("backbone", "non_local", "sides"),
    [
        ("resnet18", None, []),
        ("resnet18", 1, [14]),
        ("resnet18", "2", [28, 14]),
        ("resnet18", 8, [56, 56, 28, 28, 14, 14, 7, 7]),
        ("resnet18", "res5", [7]),
        ("mobilenetv3", 4, [56, 28, 14, 7]),
    ],
)
def test_presets_put_blocks_in_their_stages(backbone, non_local, sides):
    with skipping():
        network = tsn(CLASSES, backbone=backbone, non_local=non_local).network
    assert [block.output.shape[1] for block in layers_of(network, NonLocal)] == sides


def test_a_block_goes_before_the_last_residual_block():
    with skipping():
        network = tsn(CLASSES, non_local=1).network
    assert network.get_layer("layer3_5_conv1").input is network.get_layer("non_local_res4_1").output


@pytest.mark.hub
def test_new_blocks_change_nothing_and_then_train_inside_a_frozen_backbone():
    plain, network = small().network, small(non_local=4).network
    network.get_layer("classifier").set_weights(plain.get_layer("classifier").get_weights())
    np.testing.assert_allclose(network(CLIPS), plain(CLIPS), atol=1e-6)
    frozen = [weight for layer in layers_of(network, ConvNorm) for weight in layer.weights]
    before = values(frozen)
    train_one_step(network)
    assert [values([block.w_z]).any() for block in layers_of(network, NonLocal)] == [True] * 4
    np.testing.assert_array_equal(values(frozen), before)
    np.testing.assert_allclose(network(CLIPS)[1:2], network(CLIPS[1:2]), atol=1e-4)


@pytest.mark.parametrize("weights", [None, pytest.param("default", marks=pytest.mark.hub)])
def test_only_random_weights_learn_their_statistics(weights):
    network = small(weights).network
    if weights:
        unfreeze(network)
    stem = network.get_layer("conv1")
    before = stem.get_weights()
    train_one_step(network)
    moved = [bool((old != new).any()) for old, new in zip(before, stem.get_weights(), strict=True)]
    assert moved == [True, True, True, weights is None, weights is None]


def test_a_keras_file_gives_the_network_back(tmp_path):
    network = small(None, backbone="mobilenetv3", non_local=1, consensus="weighted").network
    generator = np.random.default_rng(0)
    for weight in network.trainable_weights:
        weight.assign_add(generator.normal(0, 0.05, weight.shape))
    network.save(tmp_path / "tsn.keras")
    np.testing.assert_array_equal(keras.saving.load_model(tmp_path / "tsn.keras")(CLIPS), network(CLIPS))


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, ["head"]),
        ({"consensus": "max"}, ["head", "consensus"]),
        ({"consensus": "weighted", "non_local": 1}, ["head", "blocks"]),
        ({"weights": None}, ["train"]),
    ],
)
def test_the_recipe_trains_whatever_the_probe_cannot(options, names):
    with skipping():
        stages = small(**options).recipe.stages
    assert [stage.name for stage in stages] == names
    assert isinstance(stages[0], Probe) == ("weights" not in options)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("backbone", "resnet34"),
        ("consensus", "mean"),
        ("non_local", 3),
        ("non_local", "res1"),
        ("frames", 0),
        ("size", "224"),
        ("dropout", 1.0),
    ],
)
def test_bad_options_are_named(option, value):
    with pytest.raises(ZooError, match=f"{option} (is )?{value!r}"):
        small(None, **{option: value})
