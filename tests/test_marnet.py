import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import zoo
from tests.clips import write_video
from tests.footage import rising_disc
from tests.toys import write_colours
from zoo.cli.main import run
from zoo.layers import MeanAndChange
from zoo.objectives import multi_view
from zoo.training.job import Job
from zoo.training.views_course import ViewsCourse

ROOT = Path(__file__).parents[1]
SMALL = {"backbone": "resnet18", "size": 64, "frames": 4, "units": 32}


def write_views(folder, recordings, labelled=True, first_seed=0):
    """A disc rises or falls. The second camera is mirrored and stops later."""
    rows = ["video,recording,view" + ",label" * labelled]
    for number in range(recordings):
        label, seed = ("up", "down")[number % 2], first_seed + number
        frames = np.array(rising_disc(seed))[:: 1 - number % 2 * 2]
        for view, seen in {"a": frames, "b": np.concatenate([frames, frames[-1:]])[:, :, ::-1]}.items():
            write_video(folder / f"{number}{view}.mp4", seen)
            rows.append(f"{number}{view}.mp4,{seed},{view}" + f",{label}" * labelled)
    (folder / "views.csv").write_text("\n".join(rows))
    return folder / "views.csv"


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")
    return zoo.convert(write_views(folder / "in", 14), folder / "out")


def test_the_view_loss_matches_numpy_and_no_gradient_passes_its_stop():
    h, z = np.random.default_rng(0).normal(size=(2, 2, 3, 4, 5)).astype("f")
    present = np.float32([[1, 1, 1], [1, 1, 0]])

    def distance(a, b):
        return np.mean(1 - (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1))

    pairs = [(0, 0, 1), (0, 0, 2), (0, 1, 2), (1, 0, 1)]
    expected = sum(distance(z[r, a], h[r, b]) + distance(z[r, b], h[r, a]) for r, a, b in pairs) / 2 / 2
    variables = tf.Variable(h), tf.Variable(z)
    with tf.GradientTape() as tape:
        loss = multi_view.view_loss(*variables, present)
    to_h, to_z = tape.gradient(loss, variables)
    assert float(loss) == pytest.approx(expected, 1e-5)
    assert to_h is None and np.abs(to_z[0]).min() > 0 and not np.any(to_z[1, 2])


def test_only_the_trend_tells_a_clip_from_its_reverse():
    steps = np.random.default_rng(0).normal(size=(1, 5, 3)).astype("f")
    forward, backward = (np.reshape(MeanAndChange()(x), (3, 3)) for x in (steps, steps[:, ::-1]))
    np.testing.assert_allclose(backward, forward * [[1], [-1], [1]], atol=1e-6)
    np.testing.assert_allclose(forward[1], 2 * np.polyfit(np.arange(5), steps[0], 1)[0], atol=1e-5)
    np.testing.assert_allclose(forward[2], 2 * steps[0].std(0), atol=1e-3)


@pytest.mark.hub
def test_both_stages_run_and_one_view_is_enough(views, tmp_path, monkeypatch):
    seen, looks = [], ViewsCourse._looks
    monkeypatch.setattr(ViewsCourse, "_looks", lambda *given: seen.append(looks(*given)) or seen[-1])
    extra = write_views(tmp_path / "more", 2, labelled=False, first_seed=100)
    trained = zoo.train(views, "marnet", "mar", unlabelled=extra, epochs=6, **SMALL)
    first, second = trained.version.metrics["training"]["stages"]
    assert first["history"][-1]["view"] < 0.8 * first["history"][0]["view"] and second["stage"] == "labels"
    assert trained.metrics["top1"] == trained.metrics["top1_views"] == 1 and not trained.metrics["collapsed"]
    assert all(np.array_equal(a.times, b.times) for (_, a), (_, b) in seen)
    assert {clip.split for each in seen for clip, _ in each} == {"train"}
    assert any(not clip.label for each in seen for clip, _ in each)
    predictor, unseen = zoo.load("mar"), write_views(tmp_path / "new", 1, first_seed=200).parent
    assert predictor.predict(unseen / "0b.mp4")[0].label == "up"
    assert predictor.predict_views([unseen / "0a.mp4", unseen / "0b.mp4"])[0].label == "up"


def test_a_collapsed_embedding_is_reported(tmp_path, news):
    table = write_views(tmp_path, 6)
    for number, video in enumerate(sorted(tmp_path.glob("*.mp4"))):
        write_video(video, [np.full((32, 48, 3), 90, np.uint8)] * (4 + number))
    trained = zoo.train(table, "marnet", "flat", weights=None, epochs=1, class_loss=0, colour=0, **SMALL)
    assert trained.metrics["collapsed"] and "has collapsed" in news.text


@pytest.mark.parametrize(("pair_by_label", "kinds"), [(True, 2), (False, 10)])
def test_without_labels_each_recording_is_its_own_class(views, pair_by_label, kinds):
    model = zoo.build("marnet", views.classes, None, pair_by_label=pair_by_label, **SMALL)
    job = Job(model, views.clips("train"), [], 0, None, None, None, None)
    course = ViewsCourse(model.blueprint.recipe.stages[0], job)
    batches = list(course.dataset(lambda: ((n, np.random.default_rng(n)) for n in range(course.count))))
    assert batches[0][0].shape == (2, 4, 64, 64, 3)
    assert len({int(targets["kind"][0]) for _, targets, _ in batches}) == kinds


def test_plain_supervised_training_has_one_stage():
    model = zoo.build("marnet", 2, None, view_loss=0, class_loss=0, trend=False, **SMALL)
    assert [stage.name for stage in model.blueprint.recipe.stages] == ["labels"]
    assert model.tap("summary").shape == (None, 32)


@pytest.mark.hub
@pytest.mark.parametrize("recipe", sorted(ROOT.glob("datasets/*/marnet.flags")), ids=lambda p: p.parent.name)
def test_the_papers_recipe_parses_and_plans(recipe, views, monkeypatch):
    def stop(_, model, records, stages, **options):
        assert [(stage.optimizer, stage.unfreeze) for stage in stages] == [("sgd", True)] * 2
        assert not model.card.options["trend"]
        raise KeyboardInterrupt

    monkeypatch.setattr("zoo.training.runner.Run.__init__", stop)
    small = ["--backbone=resnet18", "--size=32", "--frames=2"]
    assert run(["train", str(views.path), f"--flagfile={recipe}", *small]) == 130


@pytest.mark.hub
def test_marnet_adapts_with_its_own_losses_too(views, tmp_path):
    zoo.train(views, "marnet", "mar", epochs=4, **SMALL)
    adapted = zoo.adapt("mar", write_views(tmp_path, 4, labelled=False, first_seed=50), views, epochs=2)
    (stage,) = adapted.version.metrics["training"]["stages"]
    assert {"view", "class", "guesses"} <= stage["history"][0].keys()
    assert (adapted.metrics["split"], adapted.metrics["promoted"]) == ("validation", True)


class TestTheEdgeLoop:
    @pytest.fixture(autouse=True)
    def model(self, colour_records, tmp_path):
        self.first = zoo.train(colour_records, "toy-frozen", "room")
        self.recorded = write_colours(tmp_path / "recorded", 2, first_seed=100)
        self.checked = write_colours(tmp_path / "checked", 2, first_seed=200)

    def test_a_version_that_is_no_worse_is_promoted(self, capsys):
        flags = ["--from=room", f"--validation={self.checked}", "--json"]
        assert run(["train", str(self.recorded), *flags]) == 0
        result = json.loads(capsys.readouterr().out)
        assert (result["model"], result["in_use"], result["videos"]) == ("room:2", "room:1", 6)
        assert result["top1"] == result["in_use_top1"] == 1 and zoo.registry.promoted("room") == 2
        temperatures = {zoo.registry.find(f"room:{n}").card.temperature for n in (1, 2)}
        assert len(temperatures) == 1 and temperatures != {1}
        kernels = [
            zoo.build("toy-frozen", weights=f"room:{n}").get_layer("classifier").kernel for n in (1, 2)
        ]
        assert not np.array_equal(*kernels)

    def test_a_worse_version_is_never_the_one_in_use(self, capsys, monkeypatch):
        in_use, add = [], zoo.registry.add
        monkeypatch.setattr(
            zoo.registry, "add", lambda *a: [add(*a), in_use.append(zoo.registry.find("room"))][0]
        )
        reds = ["train", str(self.recorded / "red"), "--from=room", f"--validation={self.checked}"]
        assert run([*reds, "--learning_rate=1000"]) == 0
        assert (
            "room:1, which was in use, has 100.0%. room:2 is registered, but not" in capsys.readouterr().out
        )
        assert in_use == [self.first.version] == [zoo.registry.find("room")]
        assert zoo.registry.find("room:2").metrics["top1"] < 1

    def test_only_clips_that_it_was_not_fitted_to_can_judge(self, colour_records, colour_videos, tmp_path):
        for _ in range(2):
            metrics = zoo.adapt("room", self.recorded, colour_records, epochs=1).metrics
            assert (metrics["split"], metrics["videos"]) == ("validation", 3)
        for clip in colour_records.clips("train"):
            (tmp_path / "seen" / clip.label).mkdir(parents=True, exist_ok=True)
            shutil.copy(colour_videos / clip.name, tmp_path / "seen" / clip.name)
        with pytest.raises(zoo.ZooError, match="trained on all of the validation data"):
            zoo.adapt("room", self.recorded, tmp_path / "seen")

    def test_a_later_version_says_that_it_is_not_in_use(self, news):
        zoo.registry.promote("room:1")
        zoo.save(self.first.model, "room")
        assert "room still means room:1" in news.text

    def test_validation_clips_are_not_adapted_to(self):
        with pytest.raises(zoo.ZooError, match="not in the validation data"):
            zoo.adapt("room", self.checked, self.checked)
        assert zoo.registry.promoted("room") is None

    @pytest.mark.parametrize(
        ("flags", "cause"),
        [([], "go together"), (["--validation=.", "--model=tsn"], "--model cannot apply")],
    )
    def test_wrong_flags(self, flags, cause, capsys):
        assert run(["train", str(self.recorded), "--from=room", *flags]) == 1
        assert cause in capsys.readouterr().err


def test_unlabelled_records_cannot_train_or_judge(tmp_path, colour_records):
    records = zoo.convert(write_views(tmp_path / "in", 2, labelled=False), tmp_path / "out")
    model = zoo.build("toy", colour_records.classes)
    zoo.save(model, "room")
    for attempt in (
        lambda: zoo.train(records, "marnet"),
        lambda: zoo.evaluate(model, records),
        lambda: zoo.adapt("room", records, records),
    ):
        with pytest.raises(zoo.ZooError, match="has no labels"):
            attempt()
