import dataclasses
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax

import zoo
from tests.clips import write_video
from tests.footage import rising_disc
from zoo.cli.main import run
from zoo.features.extraction import CentreFeatures
from zoo.layers import StepAttention
from zoo.training.folds import fold_numbers, part_of
from zoo.training.job import Job
from zoo.training.probe_logits import ProbeLogits

ROOT = Path(__file__).parents[1]
SMALL = {"backbone": "resnet18", "size": 32, "frames": 4}


def test_attention_matches_numpy_and_sums_to_one():
    states, layer = np.random.default_rng(0).normal(size=(3, 5, 4)).astype("f"), StepAttention(6)
    layer.build(states.shape)
    layer.v.assign(np.linspace(2, -1, 6)[:, None])
    layer.b.assign(np.linspace(-1, 1, 6))
    w, u, v, q, b = layer.get_weights()
    np.testing.assert_allclose(
        layer(states), softmax((np.tanh(states @ w + q @ u + b) @ v)[..., 0], 1), atol=1e-6
    )
    np.testing.assert_allclose(np.sum(layer(100 * states), 1), 1, atol=1e-6)


@pytest.mark.parametrize("reads", ["logits", "features"])
def test_no_gradient_passes_from_the_lstms_to_the_resnet(reads):
    model = zoo.build(
        "resnet-lstm-attention", 3, None, reads=reads, residual=False, precision="float32", **SMALL
    )
    with tf.GradientTape() as tape:
        logits = model(
            np.random.default_rng(0).integers(0, 256, (2, *model.spec.shape), np.uint8), training=True
        )
    gradients = tape.gradient(logits, model.trainable_weights)
    reached = {
        w.path.split("/")[0] for w, g in zip(model.trainable_weights, gradients, strict=True) if g is not None
    }
    assert model.get_layer("conv1").trainable
    assert reached == {"sequence_norm", "widen", "lstm_1", "lstm_2", "attention", "classifier"}


@pytest.mark.hub
def test_it_tells_clips_apart_by_the_order_of_their_frames(tmp_path, news):
    rows = ["video,label,group,split"]
    for seed in range(60):
        split = "train" if seed < 35 else "validation" if seed < 45 else "test"
        for label, step in {"up": 1, "down": -1}.items():
            write_video(tmp_path / f"{label}{seed}.mp4", rising_disc(seed)[::step])
            rows.append(f"{label}{seed}.mp4,{label},{seed},{split}")
    (tmp_path / "clips.csv").write_text("\n".join(rows))
    options = {**SMALL, "size": 64, "frames": 8}
    trained = zoo.train(tmp_path / "clips.csv", "resnet-lstm-attention", "order", **options)
    assert trained.metrics["top1"] >= 0.9 and trained.metrics["top1_first_stage"] < 0.7
    assert (
        f"reads={trained.version.card.options['reads']}"
        in news.text.partition("(chosen)")[0].splitlines()[-1]
    )
    fresh = zoo.build("resnet-lstm-attention", 2, **options)
    for name in ("conv1", "layer4_1_conv2"):
        assert np.array_equal(trained.model.get_layer(name).kernel, fresh.get_layer(name).kernel)
    predictor = zoo.load("order", "float32")
    clip = predictor.read(tmp_path / "up59.mp4")["frames"][None]
    weights = predictor.engine({"frames": clip})["attention"]
    expected = keras.Model(trained.model.input, trained.model.get_layer("attention").output)(clip)
    np.testing.assert_allclose(weights, expected, atol=1e-4)
    assert weights.shape == (1, 8) and weights.sum() == pytest.approx(1, 1e-5)


def test_stage_two_sees_logits_from_a_classifier_that_never_saw_the_clip(colour_records):
    model = zoo.build("toy-frozen", colour_records.classes)
    clips, features = colour_records.clips("train"), CentreFeatures(model, "features")
    probe, folds = zoo.Probe("features", "classifier"), fold_numbers(clips)

    def logits(relabel):
        job = Job(model, clips, [], 0, lambda _: features, None, None, None)
        labels = (np.array(job.labels(clips)) + relabel * (folds == 0)) % 3
        job.labels = lambda _: labels
        return ProbeLogits(probe, job, 1e-3).read(clips)

    changed = np.abs(logits(0) - logits(1)).max(1)
    assert not changed[folds == 0].any() and changed[folds != 0].min() > 0.01


@pytest.mark.parametrize("groups", [1, 2, 5])
@pytest.mark.parametrize("shared_by_classes", [False, True])
def test_both_parts_have_every_class_and_share_no_group_if_they_can(
    colour_records, groups, shared_by_classes
):
    clips = [
        dataclasses.replace(
            colour_records.index[0], label=label, group=f"{'' if shared_by_classes else label}{n % groups}"
        )
        for label in "abcd"
        for n in range(20)
    ]
    first, second = part_of(clips, 0), part_of(clips, 1)
    assert {clip.label for clip in first} == {clip.label for clip in second} == set("abcd")
    assert (len(first), len(second)) == {1: (80, 80), 2: (40, 40), 5: (48, 32)}[groups]
    assert groups == 1 or not {clip.group for clip in first} & {clip.group for clip in second}


def test_a_version_can_start_a_model_of_more_classes():
    model = zoo.build("resnet-lstm", 2, None, units=4, **SMALL)
    wider = zoo.build("resnet-lstm", 3, zoo.save(model, "two"))
    assert np.array_equal(wider.get_layer("conv1").kernel, model.get_layer("conv1").kernel)


@pytest.mark.hub
@pytest.mark.parametrize("recipe", ["resnet_lstm_attention", "c3d"])
def test_the_papers_recipes_run(recipe, colour_records):
    small = ["--width=0.03"] if recipe == "c3d" else ["--backbone=resnet18", "--option=units=4"]
    flags = [
        f"--flagfile={ROOT}/datasets/office/{recipe}.flags",
        *small,
        "--size=32",
        "--frames=2",
        "--epochs=1",
        "--name=m",
    ]
    assert run(["train", str(colour_records.path), *flags]) == 0
    assert zoo.registry.find("m").card.architecture == recipe.replace("_", "-")
