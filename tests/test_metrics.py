import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import log_softmax, softmax

from zoo import ZooError
from zoo.metrics import MeanAveragePrecision, MeanCalibratedAveragePrecision
from zoo.training.average_precision import average_precisions

METRICS = (MeanAveragePrecision, MeanCalibratedAveragePrecision)


@pytest.fixture(scope="module")
def gtea(shared):
    return dict(np.load(shared / "reference" / "frame_scores_gtea.npz"))


def sample(*shape):
    random = np.random.default_rng(0)
    labels = random.integers(0, 4, shape)
    return labels, (random.normal(size=(*shape, 4)) + np.eye(4)[labels]).astype("float32")


def exact(labels, scores):
    return np.nanmean(average_precisions(np.eye(scores.shape[-1])[labels], scores), axis=1)


def streamed(labels, scores, weights=None, batch=10**6, **options):
    metrics = [kind(scores.shape[-1], **options) for kind in METRICS]
    for metric in metrics:
        for part in (slice(at, at + batch) for at in range(0, len(labels), batch)):
            metric.update_state(labels[part], scores[part], None if weights is None else weights[part])
    return [float(metric.result()) for metric in metrics]


def test_the_worked_example():
    targets, scores = np.array([[1, 0, 1, 0, 0, 0]]).T, np.linspace([0.9], [0.1], 6)
    assert np.ravel(average_precisions(targets, scores)) == pytest.approx([5 / 6, 0.9])
    assert streamed(targets, scores) == pytest.approx([5 / 6, 0.9])


def test_ties_form_one_threshold():
    random = np.random.default_rng(0)
    targets, scores = random.random((200, 1)) < 0.3, random.integers(0, 5, (200, 1)) / 4
    expected = np.zeros(2)
    for level in np.unique(scores):
        true, false = targets[scores >= level].sum(), (~targets[scores >= level]).sum()
        weights = np.array([1, (~targets).sum() / targets.sum()])
        expected += true / (true + false / weights) * targets[scores == level].sum() / targets.sum()
    for order in (np.argsort(targets[:, 0]), np.argsort(~targets[:, 0])):
        assert np.ravel(average_precisions(targets[order], scores[order])) == pytest.approx(expected)
        assert streamed(targets[order], scores[order], batch=70) == pytest.approx(expected)


def test_classes_without_positives_or_negatives():
    targets, scores = np.array([[0, 1], [0, 1]]), np.array([[0.2, 0.8], [0.6, 0.4]])
    np.testing.assert_equal(average_precisions(targets, scores), ([np.nan, 1], [np.nan, 1]))
    assert streamed(targets, scores) == [1, 1]
    assert streamed(targets, scores, background=1) == [0, 0]


@pytest.mark.real
def test_exact_metrics_match_the_reference(gtea):
    result = average_precisions(np.eye(11)[gtea["labels"]], gtea["scores"])
    np.testing.assert_allclose(result, [gtea["ap"], gtea["calibrated_ap"]], atol=1e-6, rtol=0)


@pytest.mark.real
@pytest.mark.parametrize(("batch", "background"), [(37, None), (500, 0), (2000, None)])
def test_keras_metrics_match_the_reference(gtea, batch, background):
    order = np.random.default_rng(batch).permutation(len(gtea["labels"]))
    result = streamed(gtea["labels"][order], gtea["scores"][order], batch=batch, background=background)
    expected = [gtea[name][int(background == 0) :].mean() for name in ("ap", "calibrated_ap")]
    assert result == pytest.approx(expected, abs=1e-3)


@pytest.mark.real
@pytest.mark.parametrize("sharpness", [0.1, 3, 8])
def test_crowded_scores_are_told_apart(gtea, sharpness):
    labels, logits = gtea["labels"], np.log(gtea["scores"].astype(float)) * sharpness
    scores = softmax(logits, -1).astype("float32")
    assert streamed(labels, scores) == pytest.approx(exact(labels, scores), abs=1e-3)
    others = [np.logaddexp.reduce(np.delete(logits, each, 1), 1) for each in range(11)]
    expected = exact(labels, logits - np.transpose(others))
    assert streamed(labels, logits, from_logits=True) == pytest.approx(expected, abs=1e-3)


def test_weights_repeat_and_ignore_chunks():
    labels, logits = sample(8, 30)
    weights = np.random.default_rng(1).integers(0, 3, labels.shape)
    repeated = np.repeat(np.arange(labels.size), weights.ravel())
    expected = exact(labels.ravel()[repeated], log_softmax(logits, -1).reshape(-1, 4)[repeated])
    labels[weights == 0], logits[weights == 0] = -1, np.nan
    for form in (labels, labels[..., None], np.eye(4)[labels] / 2):
        assert streamed(form, logits, weights, from_logits=True) == pytest.approx(expected, abs=1e-3)


def test_a_weight_for_each_sequence():
    labels, logits = sample(30, 30)
    result = streamed(labels, logits, np.arange(30) == 3, from_logits=True)
    assert result == pytest.approx(exact(labels[3], softmax(logits[3], -1)), abs=1e-3)


def test_counts_do_not_saturate():
    metric = MeanAveragePrecision(1)
    metric.update_state([[1], [0]], [[0.5], [0.5]], [2.0**25, 2.0**25])
    for _ in range(50):
        metric.update_state([[1]], [[0.5]], [2.0])  # float32 rounds 2²⁵ + 2 back to 2²⁵
    assert float(metric.result()) == pytest.approx((2**25 + 100) / (2**26 + 100), abs=1e-7)


@pytest.mark.parametrize("jit", [False, True])
def test_fit_reset_and_save(tmp_path, jit):
    labels, logits = sample(10, 20)
    weights = (np.arange(200).reshape(10, 20) % 3 > 0).astype("float32")
    model = keras.Sequential([keras.Input((None, 4)), keras.layers.Dense(4, kernel_initializer="identity")])
    model.compile(
        keras.optimizers.SGD(0.0),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        weighted_metrics=[kind(4, background=0, from_logits=True, name=kind.__name__) for kind in METRICS],
        jit_compile=jit,
    )
    model.fit(-logits, labels, batch_size=4, verbose=0)
    history = model.fit(logits, labels, sample_weight=weights, batch_size=4, verbose=0).history
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    real = weights > 0
    expected = np.mean(
        average_precisions(np.eye(4)[labels[real]], softmax(logits[real], -1)), 1, where=np.arange(4) > 0
    )
    assert [history[kind.__name__][0] for kind in METRICS] == pytest.approx(expected, abs=1e-3)
    result = loaded.evaluate(logits, labels, sample_weight=weights, verbose=0)
    assert result[1:] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("labels", "scores", "weights", "message"),
    [
        ([0], [[1.001, 0]], [1], "from_logits=True"),
        ([0], [[0.5, -1e-6]], [1], "from_logits=True"),
        ([0], [[np.nan, 0]], [1], "NaN"),
        ([2], [[1, 0]], [1], "from 0 to 1"),
        ([-1], [[1, 0]], [1], "from 0 to 1"),
        ([0.5], [[1, 0]], [1], "whole numbers"),
        ([[0.9, 0.1]], [[1, 0]], [1], "multi-hot"),
        ([0], [[1, 0]], [-1], "weights"),
    ],
)
def test_bad_values_never_give_a_number(labels, scores, weights, message):
    metric = MeanAveragePrecision(2)
    batch = [tf.constant(each, "float32") for each in (labels, scores, weights)]
    with pytest.raises(ZooError, match=message):
        metric.update_state(*batch)
    for autograph in (False, True):
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            tf.function(metric.update_state, autograph=autograph)(*batch)
    metric.reset_state()
    tf.function(metric.update_state, jit_compile=True)(*batch)
    assert np.isnan(metric.result())
    metric.reset_state()
    assert float(metric([0], [[1.0, 0.0]])) == 1


def test_bad_shapes_and_options_are_errors():
    for labels, scores in [((5,), (5, 3)), ((4,), (5, 2)), ((5, 3), (5, 2))]:
        with pytest.raises(ZooError, match="shape"):
            MeanAveragePrecision(2).update_state(np.zeros(labels), np.zeros(scores))
    with pytest.raises(ZooError, match="background"):
        MeanAveragePrecision(2, background=2)
    with pytest.raises(ZooError, match="num_classes"):
        MeanAveragePrecision(1, from_logits=True)
    with pytest.raises(ZooError, match="NaN"):
        average_precisions(np.ones((1, 1)), np.full((1, 1), np.nan))
