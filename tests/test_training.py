import dataclasses

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import zoo
from tests.clips import write_video
from tests.toys import coloured, write_colours
from zoo.training import checkpoint, clip_course, descent
from zoo.training.folds import fold_numbers
from zoo.training.linear import LinearProblem
from zoo.training.optimizers import build_optimizer
from zoo.training.scores import full_scores
from zoo.training.stepper import Stepper

QUICK = {"epochs": 4, "batch_size": 4, "learning_rate": 0.05}


def stages_of(trained):
    return trained.version.metrics["training"]["stages"]


def test_plain_fit_learns_and_matches_labels_by_name(colour_records, colour_videos):
    keras.utils.set_random_seed(0)
    model = zoo.build("toy", classes=["red", "other", "blue", "green"], width=32)
    model.optimizer.learning_rate = 0.03
    data = {split: zoo.dataset(colour_records, split, model) for split in ("train", "val")}
    history = model.fit(data["train"], validation_data=data["val"], epochs=10, verbose=0).history
    assert history["val_accuracy"][-1] == 1
    assert zoo.evaluate(model, colour_records)["top1"] == 1
    assert model.predict(coloured("red")[None, :2, :16, :16], verbose=0).argmax() == 0


def test_each_epoch_has_every_clip_in_a_new_order(colour_records):
    data = zoo.dataset(colour_records, "train", zoo.build("toy", classes=3), batch_size=5)
    first, second = (np.concatenate([labels for _, labels in data]).tolist() for _ in range(2))
    assert first != second
    assert sorted(first) == sorted(second) == [0] * 6 + [1] * 6 + [2] * 6


def test_a_count_of_classes_takes_the_records_names(colour_records):
    model = zoo.build("toy", classes=3)
    zoo.dataset(colour_records, "train", model)
    assert model.card.classes == ("blue", "green", "red")
    with pytest.raises(zoo.ZooError, match="lacks: green"):
        zoo.dataset(colour_records, "train", zoo.build("toy", classes=["blue", "red"]))


def test_a_users_architecture_trains_saves_and_predicts(colour_videos, tmp_path, zoo_home):
    trained = zoo.train(colour_videos, "toy", **QUICK)
    assert (str(trained.version), trained.metrics["top1"], trained.metrics["epochs"]) == ("colours:1", 1, 4)
    clip = write_video(tmp_path / "new.mp4", coloured("green", seed=77))
    assert zoo.load("colours").predict(clip, top_k=1)[0].label == "green"
    (logs,) = (zoo_home / "logs").glob("colours/*/train")
    assert [event.step for event in EventAccumulator(str(logs)).Reload().Tensors("val_loss")] == [1, 2, 3, 4]


def test_features_are_computed_once_for_each_clip_and_weights(tmp_path, news):
    def views_computed(**options):
        news.clear()
        assert zoo.train(tmp_path / "in", "toy-frozen", **options).metrics["top1"] == 1
        return sum(int(text.split()[4]) for text in news.messages if text.startswith("Caching"))

    write_colours(tmp_path / "in", 5)
    assert [views_computed(), views_computed()] == [15, 0]
    write_video(tmp_path / "in/red/new.mp4", coloured("red", 50))
    assert [views_computed(), views_computed(seed=1)] == [1, 16]


def test_finetuning_trains_the_backbone_and_the_default_does_not(colour_records):
    keras.utils.set_random_seed(0)
    start = zoo.build("toy-frozen", 3).get_weights()[0]
    frozen = zoo.train(colour_records, "toy-frozen")
    np.testing.assert_array_equal(frozen.model.get_weights()[0], start)
    tuned = zoo.train(colour_records, "toy-frozen", finetune=True, epochs=3, learning_rate=1e-3)
    assert [stage["stage"] for stage in stages_of(tuned)] == ["head", "finetune"]
    assert not np.array_equal(tuned.model.get_weights()[0], start)


@pytest.mark.parametrize("saves", [3, 11, 26])
def test_a_resumed_run_ends_with_the_same_weights(colour_records, monkeypatch, news, saves):
    monkeypatch.setattr(checkpoint, "_OVERHEAD", float("inf"))
    monkeypatch.setattr(descent, "_SAVE_WITHIN_EPOCH_SECONDS", -1)
    options = {**QUICK, "refit": True, "colour": 0.2, "flip": True}
    expected = zoo.train(colour_records, "toy", "whole", **options)
    save, count = checkpoint.Checkpoint.save, iter(range(1, 999))

    def save_then_die(*arguments):
        save(*arguments)
        if next(count) == saves:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint.Checkpoint, "save", save_then_die)
    with pytest.raises(KeyboardInterrupt):
        zoo.train(colour_records, "toy", "cut", **options)
    resumed = zoo.train(colour_records, "toy", "cut", **options)
    assert "Resuming" in news.text and str(resumed.version) == "cut:1"
    assert stages_of(resumed) == stages_of(expected)
    for ours, theirs in zip(resumed.model.get_weights(), expected.model.get_weights(), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_early_stopping_keeps_the_best_epoch(colour_records, monkeypatch):
    accuracies, weights = iter([0.2, 0.9, 0.5, 0.5, 1.0]), []
    validate = descent.Descent._validate
    monkeypatch.setattr(
        clip_course, "held_out_scores", lambda *_: {"mean_class_accuracy": next(accuracies), "loss": 1}
    )
    monkeypatch.setattr(
        descent.Descent,
        "_validate",
        lambda self, epoch: weights.append(self.network.get_weights()) or validate(self, epoch),
    )
    trained = zoo.train(colour_records, "toy", epochs=9, patience=2)
    assert trained.metrics["epochs"] == 4
    np.testing.assert_array_equal(trained.model.get_weights()[0], weights[1][0])


def test_refit_learns_from_validation_clips_too(tmp_path):
    write_colours(tmp_path / "in/train", 4, ["blue", "red"])
    write_colours(tmp_path / "in/val", 2, first_seed=10)
    write_colours(tmp_path / "in/test", 1, first_seed=20)
    green = [
        zoo.train(tmp_path / "in", "toy-frozen", refit=each).metrics["per_class"]["green"] for each in (0, 1)
    ]
    assert green == [0, 1]


def test_a_nan_loss_registers_nothing(colour_records):
    with pytest.raises(zoo.ZooError, match="NaN"):
        zoo.train(colour_records, "toy", epochs=5, optimizer="sgd", learning_rate=1e30)
    assert zoo.registry.names() == []


def test_pieces_give_the_whole_batchs_step_even_after_running_out_of_memory():
    rng = np.random.default_rng(0)
    batch = rng.integers(0, 255, (7, 2, 16, 16, 3), np.uint8), np.int32(np.arange(7) % 3), rng.random(7, "f")

    def after_a_step(fits):
        keras.utils.set_random_seed(0)
        model = zoo.build("toy", 3, dropout=0.0, precision="float32")
        stage = zoo.Stage(optimizer="sgd", schedule="constant", learning_rate=1)
        stepper = Stepper(model, build_optimizer(stage, 1, model.trainable_weights), piece=7)
        gradients = stepper._gradients

        def limited(parts, *rest):
            if len(parts[0][0]) > fits:
                raise tf.errors.ResourceExhaustedError(None, None, "OOM")
            return gradients(parts, *rest)

        stepper._gradients = limited
        loss = stepper.step(*batch)["loss"]
        return np.concatenate([[loss], *(weight.ravel() for weight in model.get_weights())])

    np.testing.assert_allclose(after_a_step(fits=3), after_a_step(fits=7), atol=1e-5)


def test_a_rare_class_weighs_as_much_as_a_common_one(tmp_path):
    for number, label in enumerate(["common"] * 9 + ["rare"]):
        write_video(tmp_path / f"in/train/{label}/{number}.mp4", [np.full((16, 16, 3), 90, np.uint8)])
    write_video(tmp_path / "in/val/rare/0.mp4", [np.full((16, 16, 3), 90, np.uint8)])
    for model, options in [("toy", {"epochs": 10, "learning_rate": 0.03, "patience": 0}), ("toy-frozen", {})]:
        zoo.train(tmp_path / "in", model, "m", **options)
        predictor = zoo.load("m")
        predictor.card = dataclasses.replace(predictor.card, temperature=1)
        assert predictor.predict(tmp_path / "in/val/rare/0.mp4")[0].score < 0.65


@pytest.mark.parametrize(("classes", "per_class", "width"), [(2, 3, 64), (10, 30, 16), (400, 3, 128)])
def test_the_linear_solver_finds_the_classes(classes, per_class, width):
    rng = np.random.default_rng(0)
    centres, labels = 50 + 3 * rng.normal(size=(classes, width)), np.arange(classes).repeat(per_class)
    train, test = (np.float32(centres[labels] + rng.normal(size=(len(labels), width))) for _ in range(2))
    kernel, bias = LinearProblem(train, labels.tolist(), classes).solve(1e-4, 200)
    assert ((test @ kernel + bias).argmax(1) == labels).mean() > 0.98


def test_folds_keep_groups_whole_and_leave_every_class_something(colour_records):
    pairs = [(f"c{n % 3}", f"g{n // 6}") for n in range(60)] + [("lonely", "alone")] * 2
    clips = [dataclasses.replace(colour_records.index[0], label=label, group=group) for label, group in pairs]
    numbers = fold_numbers(clips)
    assert np.bincount(numbers[:60]).tolist() == [12] * 5
    assert (numbers[:60].reshape(10, 6).std(1) == 0).all()
    assert numbers[60:].tolist() == [-1, -1]


def test_scores_match_a_count_by_hand():
    logits = np.log([[0.8, 0.2], [0.6, 0.4], [0.3, 0.7], [0.1, 0.9]])
    scores = full_scores(logits, [0, 0, 0, 1], ["a", "b"])
    assert scores["top1"] == 0.75 and scores["per_class"] == pytest.approx({"a": 2 / 3, "b": 1})
    assert scores["mean_class_accuracy"] == pytest.approx(5 / 6)
    assert scores["loss"] == pytest.approx(-(np.log([0.8, 0.6, 0.3]).mean() + np.log(0.9)) / 2)


def test_new_videos_are_all_scored_and_old_ones_only_where_held_out(colour_videos, tmp_path, news):
    zoo.train(colour_videos, "toy-frozen", "m")
    old, new = (
        zoo.evaluate("m", colour_videos),
        zoo.evaluate("m", write_colours(tmp_path / "new", 4, ["red"], 50)),
    )
    assert (old["split"], old["videos"], new["split"], new["videos"]) == ("test", 3, "all", 4)
    assert "trained or tuned" not in news.text
    zoo.evaluate("m", colour_videos, "train")
    assert "trained or tuned on 18 of these 18" in news.text


@pytest.mark.parametrize("options", [{"consensus": "max"}, {"consensus": "weighted"}, {"non_local": 1}])
@pytest.mark.hub
def test_each_recipe_of_tsn_runs_to_a_version(colour_records, colour_videos, options):
    trained = zoo.train(
        colour_records, "tsn", "m", backbone="resnet18", size=32, frames=2, epochs=1, **options
    )
    assert len(stages_of(trained)) == 2 and trained.metrics["top1"] == 1
    assert zoo.load("m").predict(colour_videos / "red/0.mp4")[0].label == "red"


def test_the_cache_drops_the_entry_used_longest_ago(monkeypatch):
    from zoo.features.cache import Entry

    monkeypatch.setenv("ZOO_CACHE_GB", "2.5e-6")
    for key in ("a", "b", "a", "c"):
        entry = Entry(key)
        if "x" not in entry:
            entry.reserve(1000)
            entry.write("x", {"tap": np.zeros(450, np.float16)})
    assert ["x" in Entry(key) for key in "abc"] == [True, False, True]
    with pytest.raises(zoo.ZooError, match="ZOO_CACHE_GB"):
        Entry("d").reserve(3000)


def test_what_was_learnt_is_known_through_other_options_parents_and_plain_fit(colour_videos, colour_records):
    parent = zoo.train(colour_videos, "toy-frozen", "parent", quality=60).version
    assert zoo.evaluate(parent, colour_videos)["videos"] == 3
    assert not zoo.train(colour_videos, "toy-frozen", weights=parent, split_seed=3).metrics["held_out"]
    model = zoo.build("toy", colour_records.classes)
    zoo.dataset(colour_records, "train", model)
    scores = zoo.evaluate(zoo.save(model, "plain", {"top1": np.float32(0.5)}), colour_videos)
    assert (scores["split"], scores["videos"]) == ("unseen", 6)
