import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

import zoo
from tests import workers
from tests.footage import write_features
from tests.test_marnet import write_views
from tests.toys import write_colours
from zoo.training import clip_course, cluster

ROOT = Path(__file__).parents[1]
# Adam makes a whole step of a gradient that is only rounding error, as some are before a batch norm.
SGD = {"optimizer": "sgd", "learning_rate": 1e-3}
TWO = {"worker": ["127.0.0.1:1", "127.0.0.1:2"]}  # only ever parsed


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")
    return zoo.convert(write_features(folder / "in", videos=4, chunks=36), folder / "out")


@pytest.fixture
def teacher():
    keras.utils.set_random_seed(5)
    return os.fspath(zoo.save(zoo.build("toy-tapped", ["x", "y"], width=12, size=32), "teacher"))


def finish(commands, homes):
    """Run each command as a worker of one cluster, and give each one's status, output and messages."""
    with contextlib.ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in homes]
    addresses = {"worker": [f"127.0.0.1:{port}" for port in ports]}
    with contextlib.ExitStack() as stack:
        started = []
        for index, (command, home) in enumerate(zip(commands, homes, strict=True)):
            config = json.dumps({"cluster": addresses, "task": {"type": "worker", "index": index}})
            settings = os.environ | {"TF_CONFIG": config, "ZOO_HOME": str(home), "TF_CPP_MIN_LOG_LEVEL": "3"}
            files = [stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(2)]
            process = subprocess.Popen(
                [sys.executable, *map(str, command)], cwd=ROOT, env=settings, stdout=files[0], stderr=files[1]
            )
            stack.callback(process.kill)
            started.append((process, files))
        results = []
        for process, files in started:
            process.wait(timeout=600)
            results.append((process.returncode, *(file.seek(0) or file.read() for file in files)))
        return results


def follow(plans, homes, folder):
    """Each worker's status, messages and findings."""
    commands = []
    for index, plan in enumerate(plans):
        (folder / f"{index}.json").write_text(json.dumps(plan, default=os.fspath))
        commands.append(["-m", "tests.workers", folder / f"{index}.json", folder / f"{index}.npz"])
    return [
        (status, messages, None if status else dict(np.load(command[-1])))
        for command, (status, _, messages) in zip(commands, finish(commands, homes), strict=True)
    ]


def test_two_workers_reach_the_weights_of_one_process_and_resume_after_a_kill(
    colour_records, features, teacher, tmp_path
):
    colours, views = (
        colour_records.path,
        zoo.convert(write_views(tmp_path / "in", 8), tmp_path / "views").path,
    )
    small = {"size": 32, "epochs": 2, **SGD}
    # No batch splits evenly between the two.
    trainings = {
        "toy": {"data": colours, "model": "toy", "epochs": 3, "batch_size": 5, "refit": True, "colour": 0.2},
        "choices": {"data": colours, "model": "toy-choices", "batch_size": 9, **SGD, "learning_rate": 0.3},
        "timed": {"data": features.path, "model": "2s-lstm", "units": 8, "window": 4, "batch_size": 7},
        "taught": {"data": colours, "model": "mdn-small", "teacher": teacher, "mmd": 1, "batch_size": 7},
        "views": {"data": views, "model": "marnet", "weights": None, "backbone": "resnet18", "batch_size": 3},
    }
    trainings["timed"] |= {"epochs": 2}
    trainings["taught"] |= {**small, "views": 1, "frames": 4, "width": 0.25}
    trainings["views"] |= {**small, "frames": 2, "units": 8, "epochs": 1}
    plan, homes = {"trainings": trainings}, [tmp_path / "chief", tmp_path / "other"]

    (status, messages, _), (killed, _, _) = follow([plan, {**plan, "die_after": 6}], homes, tmp_path)
    assert (status, killed) == (1, 9) and "Error: Another worker has stopped" in messages, messages

    expected = workers.run(trainings)
    results = follow([plan, plan], homes, tmp_path)
    for status, messages, found in results:
        assert status == 0, messages
        assert "Resuming from step 4 of stage 1" in messages and "without trying toy-choices" in messages
        for name in trainings:
            np.testing.assert_allclose(found[name], expected[name], rtol=0, atol=1e-4, err_msg=name)
            for fact in ("version", "epochs"):
                assert found[f"{name}/{fact}"] == expected[f"{name}/{fact}"]
    assert expected["choices/epochs"] < zoo.Stage.epochs
    assert [found["taught/draws"] for _, _, found in results] == [6 * 3, 6 * 4]
    assert [path.name for path in homes[1].glob("*")] == ["cache"] and not (homes[1] / "cache/runs").exists()


def test_workers_share_a_home_and_only_the_chief_answers(colour_videos, teacher, zoo_home):
    flags = ["--plugin=tests/toys.py", "--model=toy-tapped", f"--teacher={teacher}", "--epochs=1", "--json"]
    command = ["-m", "zoo", "train", colour_videos, *flags]
    chief, other = finish([command, command], [zoo_home, zoo_home])
    assert (chief[0], other[0]) == (0, 0), chief[2] + other[2]
    assert json.loads(chief[1])["model"] == "colours:1" and other[1] == ""
    assert (chief[2] + other[2]).count("Caching the features") == 1
    assert len(zoo.registry.versions("colours")) == len(list(zoo_home.glob("reports/*"))) == 1


def test_workers_with_different_commands_stop(colour_records, tmp_path, zoo_home):
    plans = [{"trainings": {"toy": {"data": colour_records.path, "model": "toy", "seed": n}}} for n in (0, 1)]
    for status, messages, _ in follow(plans, [zoo_home, zoo_home], tmp_path):
        assert status == 1 and "Worker 2 of 2 differs from the chief in its seed" in messages, messages


def test_two_devices_train_adapt_and_fit_as_one_does(colour_records, features, teacher, tmp_path, zoo_home):
    colours, recorded = colour_records.path, write_colours(tmp_path / "new", 2, first_seed=100)
    taught = {"model": "toy-tapped", "teacher": teacher, "mmd": 1, "views": 1}
    timed = {"model": "2s-lstm", "features": features.features, "units": 8, "window": 4, "dropout": 0}
    fit = {"fit": True, "batch_size": 6}
    trainings = {
        "train": {"data": colours, "model": "toy", "name": "room", "epochs": 2, "batch_size": 5},
        "adapt": {"model": "room:1", "data": recorded, "validation": colours, "epochs": 2, "batch_size": 3},
        "norm": {**fit, "data": colours, "classes": 3, "model": "toy-choices", "dropout": 0},
        "taught": {**fit, "data": colours, "classes": 3, **taught},
        "timed": {**fit, "data": features.path, "classes": features.classes, **timed},
    }
    ((status, messages, found),) = follow(
        [{"trainings": trainings, "devices": 2}], [tmp_path / "home"], tmp_path
    )
    assert status == 0 and messages.count("on 2 devices") == 2, messages
    expected = workers.run(trainings)
    for name in [*trainings, "taught/losses", "timed/losses"]:
        np.testing.assert_allclose(found[name], expected[name], rtol=0, atol=1e-4, err_msg=name)


def test_the_mmd_sees_the_whole_batch_when_it_is_split_for_memory(colour_records, teacher, monkeypatch):
    options = {
        "teacher": teacher,
        "mmd": 100,
        "views": 1,
        "epochs": 1,
        "batch_size": 6,
        "precision": "float32",
    }
    whole = zoo.train(colour_records, "toy-tapped", **options, **SGD)
    monkeypatch.setattr(clip_course, "clips_that_fit", lambda model: 1)
    split = zoo.train(colour_records, "toy-tapped", **options, **SGD)
    np.testing.assert_allclose(workers.weights_of(split.model), workers.weights_of(whole.model), atol=1e-5)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("{cluster", "is not JSON"),
        ([], "has no cluster"),
        ({"cluster": {"worker": "127.0.0.1:1"}}, "has no cluster"),
        ({"cluster": {**TWO, "ps": ["127.0.0.1:3"]}}, "has the job 'ps'"),
        ({"cluster": {"chief": TWO["worker"]}}, "has several chiefs"),
        ({"cluster": {"worker": ["127.0.0.1", "127.0.0.1:2"]}}, "not HOST:PORT"),
        ({"cluster": {"worker": ["127.0.0.1:1"] * 2}}, "twice"),
        ({"cluster": TWO}, "not in its cluster"),
        ({"cluster": TWO, "task": {"type": "worker", "index": 2}}, "not in its cluster"),
        ({"cluster": TWO, "task": {"type": "chief", "index": 0}}, "not in its cluster"),
    ],
)
def test_a_malformed_cluster_is_explained(config, cause, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", config if isinstance(config, str) else json.dumps(config))
    with pytest.raises(zoo.ZooError, match=f"TF_CONFIG .*{cause}"):
        cluster.configured_workers()


def test_a_strategy_that_cannot_serve_is_refused(colour_records):
    with pytest.raises(zoo.ZooError, match="strategy is a str"):
        zoo.train(colour_records, "toy", strategy="mirrored")
    with tf.distribute.MirroredStrategy(["CPU:0"]).scope(), pytest.raises(zoo.ZooError, match="its scope"):
        zoo.train(colour_records, "toy")
