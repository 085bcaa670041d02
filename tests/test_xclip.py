"""X-CLIP: the published outputs, its classes' texts, and its life as a model like any other."""

import keras
import numpy as np
import pytest
from safetensors.numpy import save_file

import zoo
from zoo.exporters import saved_model
from zoo.exporters.running import GraphRunner
from zoo.inference.labels import parse_labels
from zoo.models.xclip import builder, text
from zoo.models.xclip.prompts import plain_words, prompts
from zoo.weights import XClipFile, fetch, skipping
from zoo.weights.pretrained import XCLIP, XCLIP_TOKENIZER

TINY = {"frames": 2, "size": 64, "depth": 1, "width": 0.1}
CLIPS = np.random.default_rng(0).integers(0, 256, (3, 2, 64, 64, 3), dtype=np.uint8)


@pytest.fixture(scope="module")
def reference(shared):
    return np.load(shared / "reference" / "pretrained_outputs.npz")


@pytest.fixture(scope="module")
def published(reference):
    return zoo.build("xclip", classes=list(reference["xclip_texts"]), precision="float32")


@pytest.mark.real
@pytest.mark.hub
def test_the_embedding_and_the_logits_are_the_published_ones(published, reference):
    features = published.before("features")(reference["frames"][None, ::2])
    logits = published.after(["features"])(features)
    np.testing.assert_allclose(features[0, :512], reference["xclip_video_embedding"], atol=1e-4)
    np.testing.assert_allclose(logits[0], reference["xclip_logits"], atol=1e-3)
    assert published.frozen_taps() == ("features",)


@pytest.mark.real
@pytest.mark.hub
def test_labels_alone_give_the_published_scores_in_the_default_precision(reference):
    predictor = zoo.load(labels="PullUps, push_up ,playing-guitar,Jumping Jacks")
    assert predictor.card.classes == ("PullUps", "push_up", "playing-guitar", "Jumping Jacks")
    logits = predictor.engine({"frames": reference["frames"][None, ::2]})["logits"]
    np.testing.assert_allclose(logits[0], reference["xclip_logits"], atol=0.3)


@pytest.mark.hub
def test_a_text_has_one_embedding_in_any_company_and_a_long_one_is_cut(news):
    file, tokenizer = XClipFile(fetch(XCLIP)), fetch(XCLIP_TOKENIZER)
    texts = ["run " * 200, "打字", "sit down slowly", "run " * 75, "ходьба\udcff", "wave"]
    together = text.embed(texts, file, tokenizer)
    np.testing.assert_allclose(together[[5, 2]], text.embed([texts[5], texts[2]], file, tokenizer), atol=1e-4)
    np.testing.assert_allclose(together[0], together[3], atol=1e-4)
    assert np.abs(together[1] - together[4]).max() > 0.01
    assert "read as the same text" in news.text


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("BodyWeightSquats", "body weight squats"),
        ("sit-down", "sit down"),
        ("use_mobile", "use mobile"),
        ("WatchTVShow", "watch tv show"),
        ("SIT_DOWN", "sit down"),
        ("БыстраяХодьба", "быстрая ходьба"),
        ("打字", "打字"),
        ("hurling (sport)", "hurling (sport)"),
        ("_", "_"),
    ],
)
def test_names_become_plain_words(name, words):
    assert plain_words(name) == words


def test_a_template_takes_each_name_as_it_is():
    assert prompts(["Sit_Down", "{0}"], "a {person} who does {}") == (
        "a {person} who does sit down",
        "a {person} who does {0}",
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prompt": "a person"}, "with {} for the class"),
        ({"size": 100}, "multiple of 32"),
        ({"depth": 2}, "depth of 12"),
        ({"width": 0, "weights": None}, "width is 0"),
        ({"weights": "absent.safetensors"}, "neither a file nor a name"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(zoo.ZooError, match=message):
        zoo.build("xclip", classes=2, **options)


def test_the_wrong_file_is_explained(tmp_path):
    path = tmp_path / "model.safetensors"
    save_file({"fc.weight": np.zeros((2, 2), "float32")}, path)
    with pytest.raises(zoo.ZooError, match=r"does not hold .*xclip.*it has no vision_model"):
        zoo.build("xclip", classes=2, weights=tmp_path)
    path.write_bytes(b"not tensors")
    with pytest.raises(zoo.ZooError, match="Cannot read"):
        zoo.build("xclip", classes=2, weights=path)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("typing", "at least two"),
        ([], "at least two"),
        ("typing,,phoning", "Label 2 .* is empty"),
        ("", "is empty"),
        ("typing, Typing", "repeat: typing"),
        ([1, 2], "Give text"),
        (3, "Give text"),
    ],
)
def test_bad_labels_are_explained(labels, message):
    with pytest.raises(zoo.ZooError, match=message):
        zoo.load(labels=labels)


def test_a_label_in_a_list_may_hold_a_comma():
    assert parse_labels([" sitting, then standing", "walking "]) == ("sitting, then standing", "walking")


@pytest.mark.parametrize("model", ["i3d", "tsn", "gym:2", "gym.tflite"])
def test_other_models_refuse_labels(model):
    with pytest.raises(zoo.ZooError, match=f"{model} cannot take labels"):
        zoo.load(model, labels="typing,phoning")


def test_loading_needs_a_model_or_labels():
    with pytest.raises(zoo.ZooError, match=r"--model.*--labels"):
        zoo.load()


@pytest.fixture
def embedded(monkeypatch):
    """Shrinks the pretrained network, gives it random weights, and lists the texts that get embedded."""
    asked = []

    class RandomFile:
        def __init__(self, path):
            self.random = np.random.default_rng(0)

        def load(self, layer, module):
            layer.set_weights([self.random.normal(0, 0.3, weight.shape) for weight in layer.weights])

    def embed(texts, *_):
        asked.append(list(texts))
        return np.stack([np.random.default_rng(list(each.encode())).normal(size=64) for each in texts])

    monkeypatch.setattr(builder, "XClipFile", RandomFile)
    monkeypatch.setattr(builder, "fetch", lambda _: None)
    monkeypatch.setattr(builder, "_VISION_HEADS", 1)
    monkeypatch.setattr(builder, "_EMBEDDING_HEADS", 1)
    monkeypatch.setattr(text, "embed", embed)
    return asked


def small(classes, weights="default", **options):
    return zoo.build("xclip", classes, weights, precision="float32", frames=2, size=64, **options)


def test_a_version_keeps_its_texts_and_other_classes_get_their_own(embedded, monkeypatch):
    model = small(["Sit_Down", "wave"])
    zoo.save(model, "office")
    with monkeypatch.context() as offline:
        offline.setattr(builder, "fetch", lambda _: pytest.fail("a version needs no download"))
        np.testing.assert_array_equal(small(None, "office")(CLIPS), model(CLIPS))
    assert embedded == [["sit down", "wave"]]
    np.testing.assert_allclose(small(["wave", "Sit_Down"], "office")(CLIPS), model(CLIPS)[:, ::-1], atol=1e-5)
    assert np.ptp(model(CLIPS), axis=1).min() > 1e-3
    small(None, "office", prompt="people {}")
    assert embedded[-1] == ["people sit down", "people wave"]


def test_a_count_of_classes_starts_neutral_and_fit_trains_only_the_classifier(embedded):
    model = small(3)
    assert not embedded
    np.testing.assert_array_equal(model(CLIPS), 0)
    assert [weight.path for weight in model.trainable_weights] == ["classifier/kernel", "classifier/bias"]
    for layer in model.layers:
        layer.trainable = True
    assert [weight.path for weight in model.non_trainable_weights] == ["class_texts/embeddings"]


def test_a_teacher_needs_no_weights_until_it_teaches(embedded, monkeypatch, colour_records):
    options = {"classes": colour_records.classes, "frames": 4, "size": 32, "teacher_size": 64, "views": 1}
    with monkeypatch.context() as offline:
        offline.setattr(builder, "fetch", lambda _: pytest.fail("shapes need no download"))
        student = zoo.build("mdn-small", teacher="xclip", **options)
    _, targets = next(iter(zoo.dataset(colour_records, "train", student, batch_size=2)))
    assert targets["cosine_features"].shape == (2, 64 + 400 + 1)
    assert np.isfinite(targets["cosine_features"]).all()


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_random_weights_learn(precision):
    keras.utils.set_random_seed(0)
    model = zoo.build("xclip", classes=3, weights=None, precision=precision, **TINY)
    model.fit(CLIPS, np.arange(3), epochs=30, verbose=0)
    assert list(np.argmax(model(CLIPS), 1)) == [0, 1, 2]


def test_the_saved_model_is_plain_operations_and_equals_keras(tmp_path):
    model = zoo.build("xclip", classes=3, weights=None, **TINY)
    frozen = saved_model.read(zoo.save(model, "tiny").path)
    assert not frozen.definition.library.function
    assert not [node.op for node in frozen.definition.node if node.op.startswith("Xla")]
    found = GraphRunner(frozen, "float32")({"frames": CLIPS})
    np.testing.assert_allclose(found["logits"], model(CLIPS), atol=1e-4)
    model.save(tmp_path / "tiny.keras")
    np.testing.assert_allclose(
        keras.saving.load_model(tmp_path / "tiny.keras")(CLIPS), model(CLIPS), atol=1e-6
    )


@pytest.mark.hub
def test_positions_are_resampled_for_other_sizes_and_lengths():
    file = XClipFile(fetch(XCLIP))
    with skipping():
        model = zoo.build("xclip", classes=2, frames=4, size=32)
    file.load(moments := model.get_layer("frame_embeddings"), "")
    file.load(places := model.get_layer("patches"), "vision_model")
    pairs = file.read("mit.position_embedding").reshape(4, 2, -1)
    np.testing.assert_allclose(moments.parts["mit.position_embedding"], pairs.mean(1), atol=1e-6)
    summary_and_centre = file.read("vision_model.embeddings.position_embedding.weight")[[0, 25]]
    np.testing.assert_allclose(
        places.parts["embeddings.position_embedding.weight"], summary_and_centre, atol=1e-6
    )
