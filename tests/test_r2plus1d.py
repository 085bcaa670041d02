import dataclasses
import hashlib
import io
import json
import pickle
import zipfile

import keras
import numpy as np
import pytest

import zoo
from tests.r2plus1d_reference import CLIP_SHAPES, FOLDER, seeded_clip, seeded_weights
from zoo import ZooError
from zoo.weights import TorchFile
from zoo.weights.pretrained import R2PLUS1D
from zoo.weights.torch_file import read_state_dict


def opcodes(value):
    return pickle.dumps(value, protocol=2)[2:-1]


def write_pth(path, tensors, offset=0):
    """Write float32 tensors in PyTorch's zip format."""
    pickled = io.BytesIO()
    pickled.write(pickle.MARK)
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in tensors.items():
            archive.writestr(f"model/data/{name}", value.tobytes())
            storage = [opcodes("storage"), b"ctorch\nFloatStorage\n", opcodes(name), opcodes("cpu")]
            strides = tuple(stride // value.itemsize for stride in value.strides)
            pickled.writelines([opcodes(name), b"ctorch._utils\n_rebuild_tensor_v2\n", pickle.MARK * 2])
            pickled.writelines([*storage, opcodes(value.size), pickle.TUPLE, pickle.BINPERSID])
            pickled.writelines([*map(opcodes, (offset, value.shape, strides)), pickle.TUPLE, pickle.REDUCE])
        archive.writestr("model/data.pkl", pickled.getvalue() + pickle.DICT + pickle.STOP)
    return path


@pytest.fixture(scope="module")
def reference():
    with np.load(FOLDER / "outputs.npz") as stored:
        return dict(stored)


@pytest.fixture(scope="module")
def seeded_file(tmp_path_factory, reference):
    tensors = seeded_weights(json.loads(reference["shapes"].item()))
    path = write_pth(tmp_path_factory.mktemp("torch") / "seeded.pth", tensors)
    yield path
    path.unlink()


@pytest.mark.parametrize("number", range(len(CLIP_SHAPES)))
def test_outputs_match_torchvision(seeded_file, reference, number):
    clip = seeded_clip(CLIP_SHAPES[number])
    model = zoo.build("r2plus1d", weights=seeded_file, size=clip.shape[2])
    taps = [model.get_layer(model.blueprint.taps[role]).output for role in ("middle", "last")]
    middle, last, logits = keras.Model(model.inputs[0], [*taps, model.outputs[0]])(clip)
    ours = {"middle": np.mean(middle, (1, 2, 3)), "last": np.mean(last, (1, 2, 3)), "logits": logits}
    for name, value in ours.items():
        np.testing.assert_allclose(value, reference[f"{name}_{number}"], atol=1e-3, rtol=0)


def test_random_weights_all_train_and_have_the_published_count():
    model = zoo.build("r2plus1d", weights=None)
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == 31_505_325


def test_default_weights_are_found_loose_in_the_own_folder_and_frozen(seeded_file, monkeypatch):
    checksum = hashlib.sha256(seeded_file.read_bytes()).hexdigest()[:8]
    record = dataclasses.replace(R2PLUS1D, files=(seeded_file.name,), sha256=checksum, url="file:///absent")
    monkeypatch.setattr("zoo.models.r2plus1d.R2PLUS1D", record)
    monkeypatch.setenv("ZOO_WEIGHTS", str(seeded_file.parent))
    model = zoo.build("r2plus1d", ["sit", "stand"])
    assert [tuple(weight.shape) for weight in model.trainable_weights] == [(512, 2), (2,)]


@pytest.mark.parametrize("place", ["r2plus1d_18", "."])
def test_the_published_name_must_match_the_checksum(tmp_path, monkeypatch, place):
    path = tmp_path / place / "r2plus1d_18-91a641e6.pth"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes((FOLDER / "legacy.pth").read_bytes())
    monkeypatch.setenv("ZOO_WEIGHTS", str(tmp_path))
    for weights in ("default", path):
        with pytest.raises(ZooError, match=r"damaged.*does not match 91a641e6") as raised:
            zoo.build("r2plus1d", weights=weights)
        assert str(path) in str(raised.value)


@pytest.mark.parametrize("name", ["zip.pth", "legacy.pth"])
def test_both_of_pytorchs_formats_are_read(name):
    tensors, whole = read_state_dict(FOLDER / name), np.arange(12).reshape(3, 4)
    expected = {
        "whole": whole,
        "view": whole.T[1:],
        "half": whole,
        "weight": [1, 1],
        "num_batches_tracked": 0,
    }
    for key, value in expected.items():
        np.testing.assert_array_equal(tensors[key], value)


@pytest.mark.parametrize("name", ["zip.pth", "legacy.pth"])
def test_a_file_that_is_cut_short_is_named(tmp_path, name):
    content = (FOLDER / name).read_bytes()
    for length in (0, 10, len(content) // 2, len(content) - 1):
        (tmp_path / name).write_bytes(content[:length])
        with pytest.raises(ZooError, match=rf"Cannot read .*{name}"):
            TorchFile(tmp_path / name, "r2plus1d_18")


@pytest.mark.parametrize("zipped", [True, False])
def test_code_in_a_file_is_refused_and_never_run(tmp_path, zipped):
    trace, path = tmp_path / "trace", tmp_path / "code.pth"

    class Code:
        def __reduce__(self):
            return open, (str(trace), "w")

    pickled = pickle.dumps({"fc.weight": Code()})
    if zipped:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("model/data.pkl", pickled)
    else:
        path.write_bytes(pickled)
    with pytest.raises(ZooError, match=r"code\.pth.*io\.open, but only plain tensors"):
        zoo.build("r2plus1d", weights=path)
    assert not trace.exists()


@pytest.mark.parametrize("offset", [-1, 1])
def test_a_tensor_outside_its_storage_is_refused(tmp_path, offset):
    path = write_pth(tmp_path / "outside.pth", {"fc.bias": np.ones(4, "float32")}, offset)
    with pytest.raises(ZooError, match=r"Cannot read .*outside\.pth"):
        TorchFile(path, "r2plus1d_18")


def test_other_files_and_names_are_refused():
    with pytest.raises(ZooError, match=r"zip\.pth does not hold .* no stem\.0\.weight"):
        zoo.build("r2plus1d", weights=FOLDER / "zip.pth")
    with pytest.raises(ZooError, match=r"'r3d_18'.*'r2plus1d_18'"):
        zoo.build("r2plus1d", weights="r3d_18")
