import dataclasses

import cv2
import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.ndimage import gaussian_filter
from tensorflow_serving.apis import predict_pb2

import tests.toys  # noqa: F401
import zoo
from tests.clips import write_video
from tests.serving_stand_in import Refusal, Servable
from tests.test_litert import random_inputs, small_model
from zoo.card import InputSpec
from zoo.exporters import decoding, graph, saved_model
from zoo.serving import messages
from zoo.video import flow, views


def png(picture):
    """The decoder reads it too, and it loses nothing."""
    return cv2.imencode(".png", picture[..., ::-1])[1].tobytes()


def strings(function, array, axes=2):
    flat = array.reshape(-1, *array.shape[axes:])
    return np.array([function(each) for each in flat], object).reshape(array.shape[:axes])


def as_pictures(clips, spec):
    """Each field as the picture that records hold."""
    if not spec.flow:
        return clips
    fields = np.moveaxis(clips.reshape(*clips.shape[:4], spec.stack, 2), 4, 2)
    return np.concatenate([fields, np.full_like(fields[..., :1], flow.REST)], -1)


def nodes_of(folder):
    meta = saved_model.saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    definition = meta.meta_graphs[0].graph_def
    return [*definition.node, *(node for each in definition.library.function for node in each.node_def)]


def scene(height, width):
    smooth = gaussian_filter(np.random.default_rng(0).normal(size=(height, width, 3)), (3, 3, 0))
    return np.clip(128 + 40 * smooth / smooth.std(), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("crop", [None, 1.0, 0.875])
def test_frames_of_any_size_are_cropped_as_a_predictor_crops_them(crop):
    spec = InputSpec(3, (24, 32), crop=crop)
    frames = [scene(*size) for size in ((61, 97), (120, 45), (9, 14))]
    jpegs = [cv2.imencode(".jpg", frame)[1] for frame in frames]
    found = decoding.from_jpegs(tf.constant([each.tobytes() for each in jpegs]), spec).numpy()
    decoded = [cv2.imdecode(each, cv2.IMREAD_COLOR)[None, ..., ::-1].copy() for each in jpegs]
    expected = np.concatenate([views.crop_centre(frame, spec) for frame in decoded])
    assert np.abs(found.astype(int) - expected).max() <= 2


def test_large_frames_are_shrunk_as_the_video_decoder_shrinks_them(tmp_path):
    spec = InputSpec(1, (32, 32), crop=0.875, short_side=40)
    write_video(tmp_path / "large.mp4", [scene(480, 640)] * 2)
    full = next(iter(zoo.video.frames(tmp_path / "large.mp4")))[1]
    expected = views.crop_centre(zoo.video.sample(tmp_path / "large.mp4", lambda _: [0], short_side=40), spec)

    def error(spec):
        return np.abs(
            decoding.from_jpegs(tf.constant([png(full)]), spec).numpy() - expected.astype(int)
        ).mean()

    assert error(spec) < 3 < 10 < error(dataclasses.replace(spec, short_side=480))


def test_flow_is_read_as_records_hold_it():
    spec = InputSpec(1, (16, 16), flow="dis", stack=2)
    fields = [scene(32, 48)[..., :2].copy(), scene(32, 48)[..., 1:].copy()]
    found = decoding.from_jpegs(tf.constant([[flow.to_jpeg(field) for field in fields]]), spec).numpy()[0]
    expected = np.concatenate(
        views.crop_centre(np.stack([flow.as_stored(each) for each in fields]), spec), -1
    )
    assert np.abs(found.astype(int) - expected).max() <= 2


def test_the_decoders_leave_no_trace_in_the_graph_that_runs_locally():
    model = small_model("toy", {"width": 8})
    folder = zoo.save(model, "toy").path
    local = saved_model.read(folder)
    assert not local.definition.library.function and local.inputs.keys() == {"frames"}
    plain = graph.freeze_model(model).definition.node
    assert [node.op for node in local.definition.node[: len(plain) - 1]] == [node.op for node in plain[:-1]]
    kernel = model.get_layer("classifier").kernel.numpy().tobytes()
    assert (folder / "saved_model.pb").read_bytes().count(kernel) == 1
    assert (folder / "assets.extra/tf_serving_warmup_requests").stat().st_size < 3 * 16 * 16 * 3 + 500


def test_tensorflow_2_loads_every_signature():
    model = small_model("toy", {"width": 8})
    loaded = tf.saved_model.load(str(zoo.save(model, "toy").path)).signatures
    clips = random_inputs(model.card)["frames"]
    for name, encode in (("jpeg", png), ("raw", np.ndarray.tobytes)):
        found = loaded[name](frames=tf.constant(strings(encode, clips)))["logits"]
        np.testing.assert_allclose(found, model(clips), atol=1e-5)


@pytest.mark.parametrize(("signature", "frame"), [("jpeg", b"not a picture"), ("raw", b"short")])
def test_bad_bytes_are_refused(signature, frame):
    served = Servable(zoo.save(small_model("toy", {"width": 8}), "toy").path)
    with pytest.raises(Refusal):
        served.run(signature, {"frames": np.full((1, 2), frame, object)})


@pytest.mark.parametrize("policy", ["float32", "mixed_bfloat16"])
def test_a_version_is_float32_though_bfloat16_trained_it(policy, request):
    request.addfinalizer(lambda: keras.config.set_dtype_policy("float32"))
    keras.config.set_dtype_policy(policy)
    model = zoo.build("toy", classes=3, precision="bfloat16")
    model.train_on_batch(random_inputs(model.card)["frames"], np.array([0, 1]))
    nodes = nodes_of(zoo.save(model, "fast").path)
    assert not [node.name for node in nodes if any(each.type == tf.bfloat16 for each in node.attr.values())]
    assert not [node.op for node in nodes if node.op.startswith("_")]
    assert model.get_layer("classifier").dtype_policy.name == keras.config.dtype_policy().name == policy


def test_half_precision_weights_are_not_saved(request):
    request.addfinalizer(lambda: keras.config.set_dtype_policy("float32"))
    keras.config.set_dtype_policy("float16")
    with pytest.raises(zoo.ZooError, match="must be float32"):
        zoo.save(zoo.build("toy", classes=3), "half")


def test_our_messages_are_the_real_ones():
    inputs = {
        "numbers": np.arange(6, dtype="f4").reshape(2, 3).T,
        "pixels": np.broadcast_to(np.uint8(7), (2, 50, 50)),
        "bytes": np.array([[b"a\0", b""]], object),
    }
    ours = messages.predict_request({"name": "é", "version": {"value": 3}, "signature_name": "raw"}, inputs)
    real = predict_pb2.PredictRequest.FromString(ours.SerializeToString())
    assert (real.model_spec.name, real.model_spec.version.value, real.model_spec.signature_name) == (
        "é",
        3,
        "raw",
    )
    for name, array in inputs.items():
        np.testing.assert_array_equal(tf.make_ndarray(real.inputs[name]), array, strict=True)
    assert ours.ByteSize() < 200
    packed = predict_pb2.PredictResponse(outputs={"logits": tf.make_tensor_proto(inputs["numbers"])})
    answer = messages.outputs_of(messages.PredictResponse.FromString(packed.SerializeToString()))
    np.testing.assert_array_equal(answer["logits"], inputs["numbers"])
