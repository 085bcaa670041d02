import dataclasses

import cv2
import keras
import numpy as np
import pytest

import zoo
from tests.clips import write_video
from tests.footage import panning, sliding_patch
from zoo.layers import FlowPicture
from zoo.records import pipeline, runs
from zoo.video import flow, views

HAS_TVL1 = hasattr(getattr(cv2, "optflow", None), "DualTVL1OpticalFlow_create")
SPEC = zoo.InputSpec(4, (32, 32), flow="dis", stack=5)


def pixels_a_step(levels):
    """The median of each component, in pixels of a 256-pixel frame per 1/24 s."""
    return (np.median(levels.reshape(-1, 2), 0) - 128) * 20 / 127


def read(look, spec=SPEC):
    return next(pipeline.batches([look], {"flow": spec}, 1))["flow"][0]


@pytest.fixture(scope="module")
def pans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pans")
    for name, move in {"right": (2, 1), "left": (-2, 1)}.items():
        write_video(folder / f"in/{name}/a.mp4", panning(*move, 16), 24, options={"crf": "10"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runs, "RECORD_FRAMES", 5)
        return folder / "in", zoo.convert(folder / "in", folder / "out", flow="dis")


@pytest.mark.parametrize(
    "kind", ["dis", pytest.param("tvl1", marks=pytest.mark.skipif(not HAS_TVL1, reason="no contrib"))]
)
@pytest.mark.parametrize(("height", "seconds"), [(128, 1 / 24), (256, 1 / 24), (256, 1 / 12), (512, 1 / 30)])
def test_flow_is_a_velocity_at_any_size_and_rate(kind, height, seconds):
    estimator = flow.FlowEstimator(kind)
    earlier, later = map(estimator.grey, panning(4, -2, 2, height, height * 5 // 4))
    expected = np.array([4, -2]) * 256 / height / (24 * seconds)
    np.testing.assert_allclose(pixels_a_step(estimator(earlier, later, seconds)), expected, atol=0.25)


@pytest.mark.parametrize("size", [(1, 1), (8, 4000), (30, 9)])
def test_any_frame_has_flow(size):
    estimator = flow.FlowEstimator("dis")
    grey = estimator.grey(np.zeros((*size, 3), np.uint8))
    assert (estimator(grey, grey, 0.04) == 128).all()


@pytest.mark.skipif(HAS_TVL1, reason="the contrib build is installed")
def test_tvl1_names_the_package_that_it_needs(pans, tmp_path):
    with pytest.raises(zoo.ZooError, match="opencv-contrib-python"):
        zoo.convert(pans[0], tmp_path / "out", flow="tvl1")
    assert not (tmp_path / "out").exists()


def test_a_flip_mirrors_the_field_and_negates_only_its_x(pans):
    clip = next(clip for clip in pans[1].index if clip.label == "right")
    view = views.centre_view(SPEC, clip.duration, clip.height, clip.width)
    plain = read((clip, view)).astype(int)
    flipped = read((clip, dataclasses.replace(view, flip=True, colour=(0.5, 1.5, 0))))
    np.testing.assert_allclose(pixels_a_step(plain), [4, 2], atol=0.25)
    np.testing.assert_array_equal(flipped[..., 0::2], 256 - plain[:, :, ::-1, 0::2])
    np.testing.assert_array_equal(flipped[..., 1::2], plain[:, :, ::-1, 1::2])


def test_records_and_files_give_the_same_flow_across_records(pans):
    folder, records = pans
    clip = records.index[0]
    assert len(clip.parts) == 4
    card = zoo.ModelCard("any", ("a", "b"), {"flow": SPEC})
    from_file = zoo.Predictor(card, None).read(folder / clip.name)["flow"].astype(int)
    difference = np.abs(read(pipeline.centre_looks([clip], SPEC)[0]) - from_file)
    assert difference.max() <= 1 and from_file.std() > 10


def test_the_picture_of_flow_matches_numpy():
    stacks = np.random.default_rng(0).integers(100, 160, (2, 6, 7, 10), np.uint8)
    motion = (stacks.reshape(2, 6, 7, 5, 2).mean(3) - 128) * 20 / 127
    motion -= motion.mean((1, 2), keepdims=True)
    speed = np.linalg.norm(motion, axis=-1, keepdims=True)
    typical = np.sqrt((speed**2).mean((1, 2), keepdims=True)) + 0.15
    expected = np.concatenate([128 + 35 * motion / typical, 50 * speed / typical], -1).clip(0, 255)
    np.testing.assert_allclose(FlowPicture()(stacks), expected, atol=0.01)


@pytest.mark.hub
def test_two_streams_average_their_probabilities_and_the_flow_stem_is_the_rgb_mean():
    model = zoo.build("tsn", 3, streams="both", backbone="resnet18", frames=2, size=32)
    rgb, stem = (model.get_layer(name).kernel.numpy() for name in ("conv1", "flow_conv1"))
    np.testing.assert_allclose(stem, rgb.mean(2, keepdims=True).repeat(10, 2), atol=1e-7)
    rng = np.random.default_rng(0)
    clips = {
        name: rng.integers(0, 256, (2, *spec.shape), np.uint8) for name, spec in model.card.inputs.items()
    }
    each = [model.before("logits")(clips["frames"]), model.before("flow_logits")(clips["flow"])]
    expected = np.mean([keras.ops.softmax(logits) for logits in each], 0)
    np.testing.assert_allclose(keras.ops.softmax(model(clips)), expected, atol=1e-6)
    assert np.abs(each[0] - each[1]).max() > 0.01


@pytest.mark.hub
@pytest.mark.parametrize(("streams", "more"), [("flow", {}), ("both", {"finetune": True, "epochs": 1})])
def test_tsn_tells_directions_apart_by_flow(tmp_path, streams, more):
    for move in ("right", "left"):
        for seed in range(7):
            write_video(tmp_path / f"in/{move}/{seed}.mp4", sliding_patch([move], seed), 24)
    options = {"backbone": "resnet18", "frames": 2, "size": 32, "streams": streams, **more}
    trained = zoo.train(tmp_path / "in", name="moves", **options)
    card = trained.version.card
    assert (card.flow, card.inputs["flow"].shape) == ("dis", (2, 32, 32, 10))
    assert trained.metrics["top1"] == zoo.evaluate("moves", tmp_path / "in")["top1"] == 1
    for move in ("right", "left"):
        unseen = write_video(tmp_path / "new.mp4", sliding_patch([move], 50), 24)
        assert zoo.load("moves").predict(unseen)[0].label == move
    if more:
        ran = {stage["stage"]: stage["epochs"] for stage in trained.version.metrics["training"]["stages"]}
        assert (ran["finetune"], ran["flow_finetune"]) == (1, 1)
        renamed = zoo.build("tsn", ["a", "b", "c"], weights="moves")
        assert np.array_equal(*(m.get_layer("flow_conv1").kernel for m in (renamed, trained.model)))


def test_a_flow_model_names_the_flag_that_its_records_lack(colour_records):
    model = zoo.build("tsn", colour_records.classes, None, streams="flow", backbone="resnet18", size=32)
    with pytest.raises(zoo.ZooError, match="--flow dis"):
        zoo.dataset(colour_records, "train", model)
