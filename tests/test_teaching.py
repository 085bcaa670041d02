import shutil
from pathlib import Path

import h5py
import keras
import numpy as np
import pytest

import zoo
from tests.clips import moving_square, write_video
from tests.toys import write_colours
from zoo.cli.main import run
from zoo.exporters import saved_model
from zoo.layers import PoolToGrid
from zoo.training import checkpoint, clip_course

ROOT = Path(__file__).parents[1]
QUICK = {"epochs": 4, "batch_size": 6, "learning_rate": 0.03, "views": 2}


@pytest.fixture
def teacher():
    keras.utils.set_random_seed(5)
    return str(zoo.save(zoo.build("toy-tapped", ["x", "y"], width=12, size=32), "teacher"))


def history_of(trained, stage=-1):
    return trained.version.metrics["training"]["stages"][stage]["history"]


@pytest.mark.parametrize("teacher_size", [16, 32])
def test_cached_features_belong_to_the_students_frames_crop_and_flip(tmp_path, teacher, teacher_size):
    for seed in range(4):
        write_video(tmp_path / f"in/train/{seed % 2}/{seed}.mp4", moving_square(40, 48, 64, seed))
    write_video(tmp_path / "in/val/0/0.mp4", moving_square(seed=9))
    records = zoo.convert(tmp_path / "in", tmp_path / "records")
    options = {"taps": "pixels", "standardise": False, "grid": None, "views": 3, "precision": "float32"}
    model = zoo.build("toy-tapped", records.classes, teacher=teacher, teacher_size=teacher_size, **options)
    data = zoo.dataset(records, "train", model, augment=zoo.Augment(min_scale=0.4, aspect=1.5, flip=True))
    pairs = [(x.numpy() / 255, y["cosine_pixels"].numpy()) for _ in range(20) for x, y in data]
    seen, cached = (np.concatenate(each) for each in zip(*pairs, strict=True))
    assert len(np.unique(seen, axis=0)) == 4 * 3
    if teacher_size == 16:
        np.testing.assert_allclose(cached, seen, atol=5e-4)
    else:
        right = np.abs(cached - seen).mean()
        wrong = [seen[:, ::-1], seen[..., ::-1, :], np.roll(seen, 1, 2)]
        assert right < 0.5 * min(np.abs(cached - each).mean() for each in wrong)


def test_the_teacher_runs_once_and_says_first_what_it_takes(colour_records, teacher, news):
    def caching(**options):
        news.clear()
        zoo.train(colour_records, "toy-tapped", teacher=teacher, **{**QUICK, "epochs": 1, **options})
        return [text for text in news.messages if text.startswith("Caching")]

    assert caching(views=30) == ["Caching the features of 540 views: 3.3 MB."]  # 4×8×8×12 halves each
    assert caching(seed=1, colour=0.3, mmd=1, soft_labels=1) == []


def test_standardised_targets_have_no_mean_and_unit_deviation(colour_records, teacher):
    model = zoo.build("toy-tapped", 3, teacher=teacher, taps=["pixels"], views=1)
    ((_, targets),) = zoo.dataset(colour_records, "train", model, batch_size=99)
    cells = targets["cosine_pixels"].numpy().reshape(-1, 3)
    np.testing.assert_allclose([cells.mean(0), cells.std(0)], [[0] * 3, [1] * 3], atol=0.02)


def test_plain_fit_teaches_and_the_export_is_the_student_alone(colour_records, teacher):
    keras.utils.set_random_seed(0)
    model = zoo.build("toy-tapped", colour_records.classes, teacher=teacher, mmd=1, soft_labels=1, views=2)
    model.optimizer.learning_rate = 0.03
    train, validation = (zoo.dataset(colour_records, split, model) for split in ("train", "val"))
    history = model.fit(train, validation_data=validation, epochs=20, verbose=0).history
    assert history["loss"][-1] < history["loss"][0] / 2 and history["val_accuracy"][-1] == 1
    version, alone = zoo.save(model, "student"), zoo.build("toy-tapped", 3)
    assert model.count_params() > alone.count_params()
    sizes = []
    with h5py.File(version.path / "model.weights.h5") as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "size", 0)))
    assert sum(sizes) == alone.count_params()
    assert "adapter" not in str(saved_model.read(version.path).definition)
    clips = np.random.default_rng(0).integers(0, 256, (2, *model.spec.shape), np.uint8)
    np.testing.assert_allclose(
        zoo.load(version, "float32").engine({"frames": clips})["logits"], model.predict(clips), atol=1e-4
    )


def test_the_total_is_the_weighted_sum_of_its_terms(colour_records, teacher):
    model = zoo.build(
        "toy-tapped", 3, teacher=teacher, cosine=2, mmd=0.75, soft_labels=3, precision="float32"
    )
    frames, targets = next(iter(zoo.dataset(colour_records, "train", model)))
    outputs = {name: each.numpy() for name, each in model(frames, training=True).items()}

    def softmax(x):
        return np.exp(x) / np.exp(x).sum(-1, keepdims=True)

    wanted, given = softmax(targets["soft_labels"].numpy() / 2), softmax(outputs["soft_labels"] / 2)
    expected = (
        -np.log(softmax(outputs["logits"])[np.arange(8), targets["label"]]).mean()
        + 2 * zoo.losses.Cosine()(targets["cosine_middle"], outputs["cosine_middle"])
        + 0.75 * zoo.losses.MultiKernelMMD()(targets["mmd_features"], outputs["mmd_features"])
        + 3 * 4 * (wanted * np.log(wanted / given)).sum(-1).mean()
    )
    np.testing.assert_allclose(model.compute_loss(frames, targets, outputs), expected, rtol=1e-4)


def test_progressive_stages_switch_on_one_loss_at_a_time(colour_records, teacher):
    trained = zoo.train(colour_records, "toy-tapped", teacher=teacher, mmd=1, progressive=True, **QUICK)
    first, second, third = (history_of(trained, stage)[0] for stage in range(3))
    assert first["loss"] == pytest.approx(30 * first["cosine_middle"], rel=1e-4)
    assert second["loss"] == pytest.approx(30 * second["cosine_middle"] + second["mmd_features"], rel=1e-4)
    assert third["loss"] > 30 * third["cosine_middle"] + third["mmd_features"] + 0.01
    assert trained.metrics["epochs"] == 4


def test_unlabelled_videos_teach_but_held_out_ones_are_kept_out(
    colour_records, colour_videos, teacher, tmp_path
):
    shutil.copytree(colour_videos, write_colours(tmp_path / "more", 2, first_seed=50) / "copies")
    model = zoo.build("toy-tapped", 3, teacher=teacher, views=1)
    data = zoo.dataset(colour_records, "train", model, unlabelled=tmp_path / "more", batch_size=99)
    ((frames, targets),) = data
    assert np.bincount(targets["label"] + 1).tolist() == [6] * 4
    unlabelled = targets["label"] < 0
    part = keras.tree.map_structure(lambda each: each[unlabelled], (frames, targets))
    terms = model.terms(*model.rows(model(part[0], training=True), part[1], 1.0))
    assert float(terms["loss"]) == pytest.approx(30 * float(terms["cosine_middle"]))
    trained = zoo.train(colour_records, "toy-tapped", teacher=teacher, unlabelled=tmp_path / "more", **QUICK)
    assert trained.metrics["held_out"] and len(trained.version.learnt_from) == 21 + 6


def test_a_taught_run_resumes_exactly(colour_records, teacher, monkeypatch, news):
    expected = zoo.train(colour_records, "toy-tapped", teacher=teacher, **QUICK)
    save = checkpoint.Checkpoint.save

    def save_then_die(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoint.Checkpoint, "save", save_then_die)
        zoo.train(colour_records, "toy-tapped", teacher=teacher, **QUICK)
    assert history_of(zoo.train(colour_records, "toy-tapped", teacher=teacher, **QUICK)) == history_of(
        expected
    )
    assert "Resuming" in news.text


def test_a_teacher_with_only_pooled_features_and_fewer_frames_teaches(colour_records):
    zoo.train(colour_records, "toy-frozen", "mine")
    history = history_of(zoo.train(colour_records, "toy-tapped", teacher="mine", **QUICK))
    assert history[-1]["cosine_features"] < history[0]["cosine_features"] / 2


@pytest.mark.parametrize(
    ("student", "teacher", "options", "shapes"),
    [
        ("mdn", "i3d", {}, {"cosine_middle": (13, 14, 14, 480), "mmd_features": (1024,)}),
        ("mdn", "r2plus1d", {}, {"cosine_middle": (7, 14, 14, 256), "mmd_features": (512,)}),
        (
            "i3d",
            "r2plus1d",
            {"frames": 25, "size": 112},
            {"cosine_middle": (7, 14, 14, 256), "mmd_features": (512,)},
        ),
    ],
)
def test_the_papers_pairs_build_offline(student, teacher, options, shapes, monkeypatch):
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("building used the network"))
    paper = {"taps": "middle", "grid": None, "mmd": 1, "standardise": False, "teacher_size": 112}
    model = zoo.build(student, 101, teacher=teacher, **paper, **options)
    assert {name: output.shape[1:] for name, output in model.output.items()} == {**shapes, "logits": (101,)}
    assert all(layer.trainable for layer in model.layers)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("toy-tapped", {"teacher": "i3e"}, "Did you mean 'i3d'"),
        ("toy-tapped", {"teacher": "mdn"}, "Unknown teacher"),
        ("toy", {"teacher": "teacher"}, "do not share"),
        ("toy-tapped", {"teacher": "teacher", "taps": "middle,lats"}, "lats"),
        ("toy-tapped", {"teacher": "teacher", "cosine": 0}, "no part"),
        ("toy-tapped", {"teacher": "teacher", "views": 0}, "views is 0"),
        ("toy-tapped", {"views": 2}, "only to a taught model"),
        ("toy-tapped", {"unlabelled": "anywhere"}, "Only a teacher"),
        ("toy-frozen", {"teacher": "teacher"}, "--finetune"),
        ("toy", {"name": "i3d"}, "pretrained model"),
    ],
)
def test_mistakes_in_teaching_are_named(colour_records, teacher, name, options, cause):
    with pytest.raises(zoo.ZooError, match=cause):
        zoo.train(colour_records, name, **options)


@pytest.mark.real
def test_pretrained_i3d_labels_a_clip_with_no_training(shared, i3d_weights, monkeypatch, capsys):
    monkeypatch.setenv("ZOO_WEIGHTS", str(i3d_weights))
    assert (
        run(["predict", str(shared / "data/originals/v_PullUps_g13_c01.avi"), "--model=i3d", "--top_k=1"])
        == 0
    )
    assert ": pull ups " in capsys.readouterr().out


@pytest.mark.real
@pytest.mark.parametrize("dataset", ["ucf101", "hmdb51"])
def test_the_papers_recipe_runs(dataset, colour_records, i3d_weights, monkeypatch):
    monkeypatch.setenv("ZOO_WEIGHTS", str(i3d_weights))
    small = ["--width=0.25", "--frames=8", "--size=32", "--teacher_size=32", "--epochs=3", "--name=m"]
    assert (
        run(
            ["train", str(colour_records.path), f"--flagfile={ROOT}/datasets/{dataset}/mdn_i3d.flags", *small]
        )
        == 0
    )
    assert {"cosine_middle", "mmd_features"} < zoo.registry.find("m").metrics["training"]["stages"][-1][
        "history"
    ][0].keys()


def test_progressive_teaching_never_keeps_an_untrained_classifier(colour_records, teacher, monkeypatch):
    falling = iter(range(99, 0, -1))
    monkeypatch.setattr(
        clip_course, "held_out_scores", lambda *_: {"mean_class_accuracy": next(falling), "loss": 1}
    )
    trained = zoo.train(colour_records, "toy-tapped", teacher=teacher, progressive=True, grid=None, **QUICK)
    training = trained.version.metrics["training"]
    assert training["stages"][-1]["chosen"] == {"best_epoch": 1}
    assert training["teaching"]["grid"] is None


def test_keras_saves_the_student_and_refuses_to_teach_a_frozen_one(colour_records, teacher, tmp_path):
    model = zoo.build("toy-frozen", 3, teacher=teacher)
    model.save(tmp_path / "m.keras")
    assert keras.models.load_model(tmp_path / "m.keras").count_params() < model.count_params()
    with pytest.raises(zoo.ZooError, match="frozen"):
        zoo.dataset(colour_records, "train", model)


def test_pooling_to_a_grid_averages_what_each_cell_covers():
    x = np.random.default_rng(0).normal(size=(2, 13, 6, 4, 5)).astype("float32")
    expected = x.repeat(7, 1).reshape(2, 7, 13, 3, 2, 4, 5).mean((2, 4))
    np.testing.assert_allclose(PoolToGrid((7, 3, 4))(x), expected, atol=1e-5)
