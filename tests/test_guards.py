"""Names, and models and records from someone else, reach no other file, no code and no network."""

import csv
import json
import shutil
import sys
from pathlib import Path

import h5py
import keras
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.config import model_server_config_pb2

import zoo
from tests import faults
from zoo import registry, weights
from zoo.cli import event_formats
from zoo.cli.main import run
from zoo.exporters.purity import require_pure
from zoo.registry import served


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return zoo.export(zoo.build("toy", 3), tmp_path_factory.mktemp("original") / "version").path


@pytest.fixture
def foreign(original, tmp_path):
    """Whoever changes a version can change its checksums too."""
    folder = shutil.copytree(original, tmp_path / "foreign")
    (folder / registry.CHECKSUMS).unlink()
    return folder


@pytest.mark.parametrize("name", ["../outside", "gym/../../outside", "..\\outside", "..", "{home}/outside"])
def test_a_name_stays_inside_the_registry(name, original, zoo_home, colour_records, capsys):
    registry.add("gym", Path.mkdir)
    shutil.copytree(original, zoo_home / "outside" / "1")
    name, before = name.format(home=zoo_home), sorted(zoo_home.rglob("*"))
    for command in (
        ["registry", "remove", f"{name}:1"],
        ["registry", "remove", name, "--all"],
        ["registry", "promote", f"{name}:1"],
        ["registry", "show", f"{name}:1"],
        ["train", str(colour_records.path), "--model=toy", f"--name={name}"],
    ):
        assert run(command) == 1, command
    for use in (registry.promoted, lambda name: zoo.save(zoo.build("toy", 2), name)):
        with pytest.raises(zoo.ZooError, match="cannot name"):
            use(name)
    assert sorted(zoo_home.rglob("*")) == before


def in_a_branch(act):
    branch = tf.function(lambda: (act(), tf.constant(0))[1], autograph=False)
    return tf.cond(tf.compat.v1.placeholder_with_default(True, []), branch, lambda: tf.constant(1))


DEEDS = {
    "WriteFile": lambda path: tf.io.write_file(path, "written"),
    "ReadFile": tf.io.read_file,
    "MatchingFiles": tf.io.matching_files,
    "SaveV2": lambda path: tf.raw_ops.SaveV2(
        prefix=path, tensor_names=["a"], shape_and_slices=[""], tensors=[1.0]
    ),
    "PrintV2": lambda path: tf.raw_ops.PrintV2(input="written", output_stream=f"file://{path}"),
    "ImmutableConst": lambda path: tf.raw_ops.ImmutableConst(
        dtype=tf.uint8, shape=[1], memory_region_name=path
    ),
    "DebugIdentity": lambda path: tf.raw_ops.DebugIdentity(input=1.0, debug_urls=[f"file://{path}"]),
    "PyFuncStateless": lambda path: tf.compat.v1.py_func(Path(path).touch, [], [], stateful=False),
    "EagerPyFunc": lambda path: tf.py_function(Path(path).touch, [], []),
}


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("operation", DEEDS)
def test_a_graph_that_does_more_than_compute_is_neither_run_nor_passed_on(foreign, operation, nested):
    def act():
        return DEEDS[operation](str(foreign.with_name("mark")))

    with tf.Graph().as_default() as extra, tf.name_scope("extra"):
        in_a_branch(act) if nested else act()
    saved = saved_model_pb2.SavedModel.FromString((foreign / registry.GRAPH).read_bytes())
    definition = saved.meta_graphs[0].graph_def
    definition.node[-1].input.append(f"^{extra.get_operations()[-1].name}")
    definition.MergeFrom(extra.as_graph_def())
    (foreign / registry.GRAPH).write_bytes(saved.SerializeToString())
    with pytest.raises(zoo.ZooError, match=rf"saved_model\.pb has operations .* {operation}"):
        zoo.load(foreign, engine="tensorflow")
    with pytest.raises(zoo.ZooError, match=operation):
        zoo.export(foreign, foreign.with_name("copy"))
    assert [entry.name for entry in foreign.parent.iterdir()] == ["foreign"]


def test_a_users_layers_may_use_any_operation_that_only_computes():
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [2, 4, 4, 3])
        tf.gather_nd(x, [[0]]), tf.tensor_scatter_nd_update(x, [[0]], x[:1]), tf.einsum("abcd->ab", x)
        tf.image.resize(x, (9, 9), "lanczos3"), tf.map_fn(tf.nn.gelu, x), tf.signal.rfft(x), tf.sort(x)
    require_pure(graph.as_graph_def(), "it", "")


def test_an_operation_cannot_pass_for_a_function():
    definition = tf.compat.v1.GraphDef()
    definition.node.add(op="PartitionedCall").attr["f"].func.name = "WriteFile"
    definition.library.function.add().signature.name = "WriteFile"
    with pytest.raises(zoo.ZooError, match="WriteFile"):
        require_pure(definition, "it", "")


def test_a_model_that_calls_python_is_refused_when_it_is_saved():
    @zoo.architecture("toy-python")
    def toy_python(num_classes):
        frames = keras.Input((2, 4, 4, 3), dtype="uint8")
        x = keras.layers.Flatten()(keras.layers.Rescaling(1)(frames))
        x = keras.layers.Lambda(
            lambda x: tf.ensure_shape(tf.numpy_function(np.sqrt, [x], x.dtype), x.shape), x.shape[1:]
        )(x)
        return keras.Model(frames, keras.layers.Dense(num_classes)(x))

    with pytest.raises(zoo.ZooError, match=r"PyFunc.*keras\.ops"):
        zoo.save(zoo.build("toy-python", 2), "gym")
    assert registry.names() == []


@pytest.mark.parametrize("code", [b"FlexWriteFile", b"Mine"])
def test_a_litert_file_with_custom_operations_is_refused(foreign, code):
    pytest.importorskip("ai_edge_litert")
    from zoo.exporters import litert_file
    from zoo.exporters.litert_ops import OPS

    model = litert_file.unpack((foreign / registry.LITE).read_bytes())
    first = model.operatorCodes[0]
    first.builtinCode, first.deprecatedBuiltinCode, first.customCode = 0, OPS.CUSTOM, code
    (foreign / registry.LITE).write_bytes(content := litert_file.pack(model))
    litert_file.write(alone := foreign.with_name("alone.tflite"), content, registry.find(foreign).card)
    for use in (
        lambda: zoo.load(alone),
        lambda: zoo.load(foreign, engine="litert"),
        lambda: zoo.export(foreign, foreign.with_name("copy.tflite")),
    ):
        with pytest.raises(zoo.ZooError, match="has custom operations"):
            use()


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_weights_that_point_to_other_files_are_refused(foreign, way):
    other, name = foreign.with_name("other.h5"), "layers/dense/vars/1"
    with h5py.File(other, "w") as file:
        file["private"] = np.ones(3, "f4")
    with h5py.File(foreign / registry.WEIGHTS, "r+") as file:
        del file[name]
        if way == "link":
            file[name] = h5py.ExternalLink(other, "private")
        elif way == "storage":
            file.create_dataset(name, (3,), "f4", external=[(other, 0, 12)])
        else:
            layout = h5py.VirtualLayout((3,), "f4")
            layout[:] = h5py.VirtualSource(str(other), "private", (3,))
            file.create_virtual_dataset(name, layout)
    with pytest.raises(zoo.ZooError, match="points to other files"):
        zoo.build("toy", weights=foreign)


def test_a_card_names_no_module_and_no_file(foreign, monkeypatch):
    mark, card = foreign.with_name("mark"), json.loads((foreign / registry.CARD).read_text())
    (foreign / "theirs.py").write_text(f"open({str(mark)!r}, 'w')")
    monkeypatch.syspath_prepend(foreign)
    for change, message in (
        ({"architecture": "theirs"}, "Unknown model"),
        ({"options": {"weights": str(mark)}}, "Unknown toy option"),
        ({"architecture": "tsn", "options": {"backbone": "theirs.build"}}, "Unknown backbone"),
    ):
        (foreign / registry.CARD).write_text(json.dumps(card | change))
        zoo.load(foreign)
        with pytest.raises(zoo.ZooError, match=message):
            zoo.build("toy-tapped", 3, teacher=foreign)
    assert not mark.exists()


def test_an_export_takes_only_a_versions_own_files(foreign):
    (foreign / "assets.extra" / "private.txt").write_text("private")
    assert not list(zoo.export(foreign, foreign.with_name("copy")).path.rglob("private.txt"))


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize("place", ["../other", "{folder}/other", "..\\other", "ram://bucket/other"])
def test_records_name_no_shard_outside_their_folder(colour_records, tmp_path, place, listed):
    folder, place = shutil.copytree(colour_records.path, tmp_path / "records"), place.format(folder=tmp_path)
    index, manifest = (json.loads((folder / f"{name}.json").read_text()) for name in ("index", "manifest"))
    other = shutil.copy(folder / index[0]["shard"], tmp_path / "other")
    index[0]["shard"] = place
    manifest["shards"] |= {place: other.stat().st_size} if listed else {}
    (folder / "index.json").write_text(json.dumps(index))
    (folder / "manifest.json").write_text(json.dumps({**manifest, "index_checksum": None}))
    with pytest.raises(zoo.ZooError, match="its own folder" if listed else r"index\.json"):
        zoo.Records(folder)


def test_names_and_paths_stay_text_in_the_serving_config():
    base = '/a "b"\n} config { name: "other" \\ 打'
    registry.add("café", Path.mkdir)
    config = registry.root() / served.FOLDER / served.publish(base, ["café", '"} config {'])
    parsed = text_format.Parse(config.read_text(), model_server_config_pb2.ModelServerConfig())
    assert [(each.name, each.base_path) for each in parsed.model_config_list.config] == [
        ("café", f"{base}/café")
    ]


@pytest.mark.parametrize(
    ("label", "cell"),
    [
        ("a;=1+1", "a;'=1+1"),
        ('a\t"@b', "a\t'\"@b"),
        ("\uff1d1", "'\uff1d1"),
        ("sit-down; 1+1", "sit-down; 1+1"),
    ],
)
def test_no_part_of_a_label_starts_a_formula(label, cell):
    rows = csv.DictReader(event_formats.table([zoo.Event("start", "a.mp4", label, 1, None, 0.5)]))
    assert [row["label"] for row in rows] == [cell]


def without_network(job, *arguments):
    """What the job would have connected to or looked up, and its error. Nothing leaves the process."""
    reached = []

    def refuse(event, given):
        if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
            reached.append(repr(given))
            raise RuntimeError("this test has no network")

    sys.addaudithook(refuse)
    try:
        job(*arguments)
    except zoo.ZooError as error:
        return reached, str(error)
    return reached, None


def commands(videos):
    clip = videos / "red" / "0.mp4"
    for command in (
        ["models"],
        ["convert", videos, "records"],
        ["inspect", "records"],
        ["train", "records", "--model=toy-frozen", "--name=gym"],
        ["evaluate", "gym", "records"],
        ["predict", clip, "--model=gym"],
        ["stream", clip, "--model=gym"],
        ["export", "gym", "copy"],
        ["registry", "list"],
    ):
        assert run(list(map(str, command))) == 0, command


def fetch_from(cache, name):
    import huggingface_hub.constants as settings

    # Should a request get past the test's guard, it would stay on this machine.
    settings.HUGGINGFACE_CO_URL_TEMPLATE = "http://127.0.0.1:9/{repo_id}/{revision}/{filename}"
    settings.HF_HUB_CACHE, settings.HF_HUB_OFFLINE = str(cache), False
    record = weights.Pretrained(name, ("model.safetensors",), None, "MIT", (), (), repo=f"zoo/{name}")
    assert weights.fetch(record).read_text() == "weights"


@faults.forks
def test_no_command_contacts_the_network(tmp_path, colour_videos):
    ending = faults.run(without_network, tmp_path, commands, colour_videos)
    assert ending.result == ([], None)


@faults.forks
def test_weights_that_are_cached_are_not_looked_up(tmp_path):
    repo, commit = tmp_path / "hub" / "models--zoo--cached", "0" * 40
    for name, text in {"refs/main": commit, f"snapshots/{commit}/model.safetensors": "weights"}.items():
        (repo / name).parent.mkdir(parents=True)
        (repo / name).write_text(text)
    assert faults.run(without_network, tmp_path, fetch_from, repo.parent, "cached").result == ([], None)
    reached, error = faults.run(without_network, tmp_path, fetch_from, repo.parent, "absent").result
    assert reached and "Cannot download" in error
