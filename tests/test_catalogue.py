"""Every architecture is built, fitted and saved once, and then opened in every way that there is."""

import dataclasses
import json
from typing import NamedTuple

import keras
import numpy as np
import pytest
import tensorflow as tf

import zoo
from tests.footage import write_features, write_timed
from tests.serving_stand_in import Servable, warm_up_requests
from tests.test_litert import random_inputs, small_model
from tests.test_signatures import as_pictures, nodes_of, png, strings
from tests.toys import write_colours
from zoo.card import ModelCard
from zoo.models import catalogue
from zoo.models.action_model import ActionModel, as_keras
from zoo.video import views

CASES = {name: (name, {}) for name in zoo.list_models() if not name.startswith("toy")} | {
    "xclip": ("xclip", {"depth": 2, "size": 64}),
    "two-stream": ("tsn", {"streams": "both", "consensus": "weighted"}),
    "non-local": ("tsn", {"backbone": "mobilenetv3", "non_local": 2, "consensus": "max"}),
    "from-features": ("2s-lstm", {"features": {"rgb": 6, "flow": 4}}),
}
UNSERVABLE = ("PyFunc", "Xla", "IO>")


class Saved(NamedTuple):
    model: ActionModel
    version: zoo.registry.Version
    loss: float
    moved: bool
    inputs: dict
    outputs: dict


def outputs_of(model, inputs):
    return keras.Model(model.input, model.named_outputs())(as_keras(inputs), training=False)


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    """Three classes, for each kind of model."""
    folder = tmp_path_factory.mktemp("catalogue")
    table = write_timed(folder / "timed", {"0.mp4": ("train", ["right", "", "left"])})
    return {
        "clips": zoo.convert(write_colours(folder / "clips/train", 1).parent, folder / "1", flow="dis"),
        "timed": zoo.convert(table.parent, folder / "2", annotations=table),
        "features": zoo.convert(write_features(folder / "features", chunks=48), folder / "3"),
    }


@pytest.fixture(scope="module", params=CASES)
def saved(request, records, tmp_path_factory):
    name, options = CASES[request.param]
    kind = "features" if "features" in options else "timed" if catalogue.is_timed(name) else "clips"
    model, home = small_model(name, options), tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZOO_HOME", str(home))
        # A timed model's extractors stay frozen, so it learns only if they pass for pretrained.
        model.card = dataclasses.replace(model.card, pretrained=kind == "timed")
        batches = zoo.dataset(records[kind], "train", model, batch_size=2).take(1)
        before = model.get_weights()
        model.run_eagerly = True  # tracing would take many times as long as this one step
        (loss,) = model.fit(batches, shuffle=False, verbose=0).history["loss"]
        pairs = zip(before, model.weights, strict=True)
        moved = any((old != new.numpy()).any() for old, new in pairs if new.trainable)
        model.set_weights(before)  # under which the answers differ most from clip to clip
        model.card = dataclasses.replace(model.card, pretrained=False)
        version = zoo.save(model, "any")
    inputs = random_inputs(model.card)
    yield Saved(model, version, loss, moved, inputs, outputs_of(model, inputs))
    zoo.storage.remove(home)


def test_it_fits_on_a_dataset(saved):
    assert 0 < saved.loss < np.inf
    assert saved.moved
    assert np.ptp(saved.outputs["logits"], axis=0).max() > 2e-3, "the clips must give different answers"


@pytest.mark.parametrize("engine", ["tensorflow", "litert", "exported"])
def test_it_loads_to_the_same_outputs(saved, engine, tmp_path):
    if engine != "tensorflow":
        pytest.importorskip("ai_edge_litert")
    if engine == "exported":
        predictor = zoo.load(zoo.export(saved.version, tmp_path / "model.tflite"))
        (tmp_path / "model.tflite").unlink()
    else:
        predictor = zoo.load(saved.version, "float32", engine=engine)
    found = predictor.engine(saved.inputs)
    assert predictor.card == saved.model.card
    assert found.keys() - {"state"} == {"logits", *predictor.card.extras}
    for name in found.keys() - {"state"}:
        np.testing.assert_allclose(found[name], saved.outputs[name], rtol=0, atol=1e-3)


def test_it_is_built_again_from_its_version_and_from_its_config(saved):
    again = zoo.build(saved.model.card.architecture, weights=saved.version, precision="float32")
    assert again.card == saved.model.card
    np.testing.assert_array_equal(outputs_of(again, saved.inputs)["logits"], saved.outputs["logits"])
    network = again.blueprint.network
    twin = keras.saving.deserialize_keras_object(
        json.loads(json.dumps(keras.saving.serialize_keras_object(network)))
    )
    twin.set_weights(network.get_weights())
    np.testing.assert_array_equal(twin(as_keras(saved.inputs), training=False), saved.outputs["logits"])


def test_it_is_served_as_keras_runs_it(saved):
    card, folder, inputs = saved.model.card, saved.version.path, saved.inputs
    served = Servable(folder, largest_batch=2)  # which replays the warm-up requests
    warmed = [request.model_spec.signature_name for request in warm_up_requests(folder)]
    assert sorted(warmed) == sorted(served.signatures)
    assert not [node.op for node in nodes_of(folder) if any(sign in node.op for sign in UNSERVABLE)]
    assert not [node.name for node in nodes_of(folder) if "_XlaMustCompile" in node.attr]
    assert ModelCard.from_json(
        json.loads(served.run("card", {"any": np.array([b""], object)})["card"][0])
    ) == (ModelCard.read(folder / "card.json"))

    def check(signature, given, numbers):
        logits = (saved.outputs if numbers is inputs else outputs_of(saved.model, numbers))["logits"]
        found = served.run(signature, given)
        np.testing.assert_allclose(found["logits"], logits, atol=1e-4 * max(np.abs(logits).max(), 1))
        np.testing.assert_allclose(found["probabilities"], card.probabilities(found["logits"]), atol=1e-5)
        assert found["classes"].tolist() == [[name.encode() for name in card.classes]] * 2

    check("serving_default", inputs, inputs)
    state = {"state": np.zeros((2, card.state), "f4")} if card.state else {}
    if state:
        check("step", inputs | state, inputs)
    if not card.inputs:
        assert served.signatures.keys() == {"serving_default", "step", "features", "card"}
        return
    check("raw", {name: strings(np.ndarray.tobytes, each) for name, each in inputs.items()} | state, inputs)
    jpegs, cropped = {}, {}
    for name, spec in card.inputs.items():
        jpegs[name] = strings(png, as_pictures(inputs[name], spec), 3 if spec.flow else 2)
        top, left, height, width = views.centre_box(spec, *spec.size)
        box = inputs[name][:, :, top : top + height, left : left + width]
        cropped[name] = np.stack([tf.cast(tf.image.resize(clip, spec.size) + 0.5, tf.uint8) for clip in box])
    check("jpeg", jpegs, cropped)
    if state:
        check("jpeg_step", jpegs | state, cropped)
