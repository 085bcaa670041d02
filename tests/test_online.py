import dataclasses
import json
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import log_softmax

import zoo
from tests.clips import write_video
from tests.footage import sliding_patch, write_features, write_timed
from zoo.cli.main import run
from zoo.converters import Span
from zoo.features.chunks import chunk_features
from zoo.layers import Recurrent
from zoo.training.stretches import Stretch, hold_out, whole_videos
from zoo.training.timed_evaluation import probabilities_from_features

ROOT = Path(__file__).parents[1]
SIZES = {"rgb": 6, "flow": 4}
MOVES = ["right", "", "left", "right", "left", ""]


@pytest.fixture(scope="module")
def feature_records(tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")
    return zoo.convert(write_features(folder / "in"), folder / "out")


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    """Footage, and a model trained on it with no model named."""
    folder = tmp_path_factory.mktemp("footage")
    splits = ["train", "train", "train", "validation", "test"]
    table = write_timed(folder, {f"{n}.mp4": (s, list(np.roll(MOVES * 2, n))) for n, s in enumerate(splits)})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZOO_HOME", str(tmp_path_factory.mktemp("home")))
        small = {"size": 32, "flow_size": 64, "units": 32, "window": 8, "epochs": 8}
        return folder, zoo.train(folder, annotations=table, name="door", **small)


@pytest.mark.parametrize("dynamic", [False, True])
def test_the_lstm_is_kerass_and_carries_its_state(dynamic):
    x = np.random.default_rng(0).normal(size=(3, 7, 5)).astype("float32")
    theirs, ours = keras.layers.LSTM(4, return_sequences=True), Recurrent(4)
    expected, _ = theirs(x), ours(x)
    ours.set_weights(theirs.get_weights())
    shapes = [tf.TensorSpec([None, None, 5]), tf.TensorSpec([None, 8])]
    call = tf.function(lambda x, state: ours(x, state), input_signature=shapes) if dynamic else ours
    first, state = call(x[:, :3], np.zeros((3, 8), "float32"))
    np.testing.assert_allclose(np.hstack([first, call(x[:, 3:], state)[0]]), expected, atol=1e-6)


def test_a_chunk_has_each_label_that_holds_its_centre(feature_records):
    spans = (Span("open", 0.1, 0.6), Span("close", 0.375, 1.0), Span(None, 0.8, 1.2), Span("open", 1.4, 1.6))
    clip = dataclasses.replace(feature_records.index[0], spans=spans)
    card = zoo.ModelCard("any", ("background", "close", "open"), {})
    expected = [[0, 0, 1], [0, 1, 1], [0, 1, 0], [0, 0, 0], [0, 0, 0], [1, 0, 0], [1, 0, 0]]
    assert Stretch(clip, 0, 7).targets(card).tolist() == expected
    assert Stretch(clip, 2, 6).targets(card).tolist() == expected[2:6]


@pytest.mark.parametrize("options", [{}, {"apart": False}, {"last_step": True, "compare_steps": True}])
def test_the_loss_matches_numpy(options):
    model = zoo.build("2s-lstm", 3, features=SIZES, units=5, stability=0.3, similarity=2, **options)
    rng = np.random.default_rng(0)
    inputs = {name: rng.normal(size=(2, 4, size)).astype("f") for name, size in model.card.features.items()}
    targets = np.float32([[[1, 0, 0], [0, 1, 1], [0, 0, 1], [0, 1, 0]]] * 2)
    outputs = model(inputs, training=True)
    got = {name: np.asarray(value) for name, value in outputs.items()}
    apart = [2 * got["rgb_logits"], 2 * got["flow_logits"]]
    judged = apart if options.get("apart", True) else [got["rgb_logits"] + got["flow_logits"]]
    entropies = -(targets / targets.sum(-1, keepdims=True) * log_softmax(np.array(judged), -1)).sum(-1)
    moves = (np.diff(inputs["flow_features"], axis=1) ** 2).sum(-1)
    steps = (np.diff(got["flow_states"], axis=1) ** 2).mean(-1)
    gaps = got["rgb_states"] - got["flow_states"]
    expected = (
        (entropies[..., -1] if "last_step" in options else entropies).mean()
        + 0.3 * (np.exp(-moves / moves.mean(1, keepdims=True)) * steps).mean()
        + 2 * ((np.diff(gaps, axis=1) if "compare_steps" in options else gaps) ** 2).mean()
    )
    assert float(model.terms(outputs, targets, np.ones((2, 4), "f"))["loss"]) == pytest.approx(expected, 1e-5)


def test_features_are_read_back_across_records(feature_records):
    model = zoo.build("2s-lstm", feature_records.classes, features=feature_records.features, units=2)
    clip = feature_records.index[0]
    saved = np.load(feature_records.path.parent / "in/flow" / f"{clip.name}.npy")
    got = chunk_features(model, [clip]).read(clip, 60, 141)["flow_features"]
    np.testing.assert_array_equal(got, saved[60:141])


@pytest.mark.parametrize("streams", ["both", "flow"])
def test_it_learns_what_needs_memory_from_ready_made_features(feature_records, streams, tmp_path):
    options = {"units": 24, "window": 12, "dropout": 0.0, "epochs": 15, "learning_rate": 0.02}
    trained = zoo.train(feature_records, name="cue", streams=streams, **options)
    assert trained.metrics["map"] > 0.95 and trained.metrics["events_found"] > 0.9
    again = zoo.evaluate("cue", feature_records)
    for key in ("map", "mcap", "events_found", "false_alarms_per_hour", "delay"):
        assert again[key] == pytest.approx(trained.metrics[key], abs=1e-5)
    with pytest.raises(zoo.ZooError, match="ready-made features"):
        list(zoo.load("cue").stream(write_video(tmp_path / "a.mp4", sliding_patch([""]))))


def test_plain_fit_learns_and_reports_map(feature_records):
    model = zoo.build("2s-lstm", 3, features=SIZES, units=24, window=12, dropout=0.0)
    model.optimizer.learning_rate = 0.02
    data = {split: zoo.dataset(feature_records, split, model) for split in ("train", "validation")}
    history = model.fit(data["train"], validation_data=data["validation"], epochs=6, verbose=0).history
    exact = zoo.evaluate(model, feature_records, "validation")["map"]
    assert model.card.classes == ("background", "open", "close")
    assert history["val_map"][-1] == pytest.approx(exact, abs=1e-3) and exact > 0.9
    rebuilt = zoo.build("2s-lstm", weights=zoo.save(model, "plain"))
    assert zoo.evaluate(rebuilt, feature_records, "validation")["map"] == pytest.approx(exact)


def test_a_lone_video_is_validated_on_its_end_and_can_be_refitted(tmp_path, news):
    folder = write_features(tmp_path / "one", videos=1, chunks=300)
    trained = zoo.train(folder, units=4, window=4, epochs=2, refit=True)
    assert "last 20% of each" in news.text and not trained.metrics["held_out"]
    first, second = trained.version.metrics["training"]["stages"]
    assert "val_map" in first["history"][0] and "val_map" not in second["history"][0]
    assert dataclasses.asdict(trained.version.card.events) == first["events"]


def test_an_action_that_only_the_end_shows_is_not_held_out(feature_records):
    early, late = Span("open", 1, 2), Span("close", 36, 37)
    clip = dataclasses.replace(feature_records.index[0], spans=(early, late))
    assert hold_out([clip], []) == ([Stretch(clip, 0, 150)], [])
    clip = dataclasses.replace(clip, spans=(early, dataclasses.replace(late, label="open")))
    assert hold_out([clip], []) == ([Stretch(clip, 0, 120)], [Stretch(clip, 120, 150)])


@pytest.mark.hub
def test_footage_trains_a_detector_whose_events_are_on_time(detector, capsys):
    folder, trained = detector
    assert trained.version.card.architecture == "2s-lstm" and trained.metrics["map"] > 0.9
    assert run(["evaluate", str(trained.version.path), str(folder / "spans.csv"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["map"] == pytest.approx(trained.metrics["map"], abs=0.005)
    unseen = write_video(folder.parent / "new.mp4", sliding_patch(["", "left", "", "right"], 0), 24)
    records = zoo.convert(folder / "spans.csv", folder.parent / "records")
    (video,) = whole_videos(records.clips("test"))
    stored = probabilities_from_features(trained.model, chunk_features(trained.model, [video.clip]))(video)
    streamed = [step.probabilities for step in zoo.load(trained.version).scores(folder / video.clip.name)]
    assert np.abs(streamed - stored).mean() < 0.06  # only the records' frames have been JPEGs
    ended = [event for event in zoo.load(trained.version).stream(unseen) if event.type == "end"]
    assert [event.label for event in ended] == ["left", "right"]
    np.testing.assert_allclose([(e.start, e.end) for e in ended], [(1, 2), (3, 4)], atol=0.5)


@pytest.mark.hub
def test_chunk_by_chunk_equals_the_whole_sequence_and_nothing_looks_ahead(detector):
    model, predictor = detector[1].model, zoo.load(detector[1].version)
    rng = np.random.default_rng(0)
    video = {
        n: rng.integers(0, 256, (1, 9, *spec.shape[1:]), np.uint8) for n, spec in model.card.inputs.items()
    }
    whole = model(video).numpy()
    served = tf.saved_model.load(str(detector[1].version.path)).signatures
    np.testing.assert_allclose(served["serving_default"](**video)["logits"], whole, atol=1e-4)
    for engine in (predictor.engine, lambda inputs: served["step"](**inputs)):
        state = np.zeros((1, model.card.state), "f")
        for chunk in range(9):
            outputs = engine({"state": state, **{name: x[:, chunk : chunk + 1] for name, x in video.items()}})
            state = outputs["state"]
            np.testing.assert_allclose(outputs["logits"][:, 0], whole[:, chunk], atol=1e-4)
    for x in video.values():
        x[:, 5] = 255 - x[:, 5]
    changed = np.abs(model(video).numpy() - whole).max((0, 2))
    assert not changed[:5].any() and changed[5:7].min() > 1e-4


@pytest.mark.hub
def test_changing_a_later_frame_of_a_file_changes_no_earlier_score(detector, tmp_path):
    frames, predictor = list(sliding_patch(["left", "right"])), zoo.load(detector[1].version)
    scores = []
    for _ in range(2):
        frames[30] = 255 - frames[30]
        path = write_video(tmp_path / "a.avi", frames, 24, codec="ffv1")
        scores.append([step.probabilities for step in predictor.scores(path)])
    changed = np.abs(np.subtract(*scores)).max(1)
    assert len(changed) == 8 and not changed[:5].any() and changed[5] > 0


def test_timed_records_hold_their_spans_and_can_be_inspected(tmp_path, capsys):
    table = write_timed(tmp_path / "in", {"a.mp4": ("train", MOVES)})
    assert (
        run(["convert", str(table), str(tmp_path / "out")])
        == run(["inspect", str(tmp_path / "out"), "--json"])
        == 0
    )
    summary = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert summary["classes"] == {"left": {"train": 2}, "right": {"train": 2}} and summary["flow"] == "dis"
    assert Path(summary["sheet"]).exists()
    (record,) = tf.data.TFRecordDataset(zoo.Records(tmp_path / "out").index[0].shard)
    context = tf.train.SequenceExample.FromString(record.numpy()).context.feature
    assert list(context["segment/start/timestamp"].int64_list.value) == [0, 2_000_000, 3_000_000, 4_000_000]
    assert list(context["segment/label/index"].int64_list.value) == [2, 1, 2, 1]


@pytest.mark.hub
def test_false_alarms_can_be_counted_on_footage_with_no_action(detector, tmp_path):
    write_video(tmp_path / "night.mp4", sliding_patch(["", ""]), 24)
    (tmp_path / "spans.csv").write_text("video,label,start,end\nnight.mp4,,,\n")
    scores = zoo.evaluate(detector[1].version, tmp_path / "spans.csv")
    assert (scores["map"], scores["events"], scores["false_alarms_per_hour"]) == (None, 0, 0)


def test_validation_videos_with_no_action_choose_nothing(feature_records):
    busy = feature_records.index[0]
    _, held = hold_out([busy], [dataclasses.replace(busy, spans=())])
    assert held == [Stretch(busy, 120, 150)]


def test_a_version_keeps_its_settings_and_lends_no_weights_to_the_other_stream(tmp_path):
    model = zoo.build("2s-lstm", 3, features={"rgb": 4, "flow": 4}, streams="flow", units=2, window=5)
    version = zoo.save(model, "flow")
    assert zoo.build("2s-lstm", weights=version).detection.window == 5
    other = zoo.build("2s-lstm", weights=version, streams="rgb")
    assert not np.array_equal(other.get_layer("rgb_lstm").kernel, model.get_layer("flow_lstm").kernel)
    model.save(tmp_path / "m.keras")
    x = np.ones((1, 3, 4), "f")
    np.testing.assert_allclose(keras.saving.load_model(tmp_path / "m.keras")(x), model(x), atol=1e-6)


def test_a_span_between_two_chunks_centres_is_reported(tmp_path, news):
    table = write_timed(tmp_path / "in", {"a.mp4": ("train", ["left", ""])})
    table.write_text(table.read_text() + "\na.mp4,tap,1.4,1.6,train")
    zoo.convert(table, tmp_path / "out")
    assert "too short" in news.text and "row 3" in news.text


def test_an_edited_span_is_converted_again(tmp_path):
    table = write_timed(tmp_path / "in", {"a.mp4": ("train", ["left", ""])})
    zoo.convert(table, tmp_path / "out")
    table.write_text(table.read_text().replace(",0,1,", ",0.5,1,"))
    assert zoo.convert(table, tmp_path / "out").index[0].spans == (Span("left", 0.5, 1),)


def test_the_golden_timed_records_open():
    records = zoo.Records(ROOT / "tfrecords/golden/v1-timed")
    model = zoo.build("2s-lstm", records.classes, None, streams="flow", backbone="resnet18", flow_size=32)
    (clip,) = records.index
    assert clip.spans == (Span("left", 0, 0.25),)
    assert chunk_features(model, [clip]).read(clip, 0, 2)["flow_features"].shape == (2, 512)


@pytest.mark.parametrize("dataset", ["thumos14", "tvseries"])
def test_the_papers_recipes_run(feature_records, dataset):
    recipe = f"--flagfile={ROOT / 'datasets' / dataset / '2s_lstm.flags'}"
    assert (
        run(
            [
                "train",
                str(feature_records.path),
                recipe,
                "--name=p",
                "--epochs=1",
                "--window=3",
                "--option=units=4",
            ]
        )
        == 0
    )
    weights = zoo.registry.find("p").card.options
    assert weights["stability"] == weights["similarity"] == {"thumos14": 1, "tvseries": 0.1}[dataset]


def test_mismatched_data_and_options_are_refused(feature_records, colour_records, tmp_path):
    folder = write_features(tmp_path / "nan", videos=1)
    np.save(folder / "rgb/0.npy", np.full((150, 6), np.nan))
    small = {"weights": None, "backbone": "resnet18", "size": 32, "units": 2, "streams": "rgb"}
    table = write_timed(tmp_path / "in", {"a.mp4": ("train", ["left", ""])})
    for cause, data, options in [
        ("labels are timed", feature_records, {"model": "tsn", "weights": None, "backbone": "resnet18"}),
        ("needs timed labels", colour_records, {"model": "2s-lstm", **small}),
        ("true or false", feature_records, {"mixup": "no"}),
        ("Drop --finetune", feature_records, {"finetune": True}),
        ("cannot have a teacher", feature_records, {"teacher": "i3d"}),
        ("Unknown streams", feature_records, {"streams": "depth"}),
        ("window is 0", feature_records, {"window": 0}),
        ("0.npy holds NaN", folder, {}),
        ("cannot be random", table, small),
    ]:
        with pytest.raises(zoo.ZooError, match=cause):
            zoo.train(data, name="m", **options)
