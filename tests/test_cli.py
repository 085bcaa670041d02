import json
import shutil
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import pytest

import zoo
from tests.toys import write_colours
from zoo.cli import train
from zoo.cli.main import COMMANDS, run
from zoo.training.settings import SETTINGS

ROOT = Path(__file__).parents[1]
PLUGIN = """
import keras, zoo

@zoo.architecture("mean-colour")
def mean_colour(num_classes):
    frames = keras.Input((4, 32, 32, 3), dtype="uint8")
    colour = keras.layers.GlobalAveragePooling3D()(keras.layers.Rescaling(1 / 255)(frames))
    return keras.Model(frames, keras.layers.Dense(num_classes)(colour))
"""


@pytest.fixture
def command(capsys):
    def call(*arguments):
        status = run(list(map(str, arguments)))
        return status, *capsys.readouterr()

    return call


def in_new_process(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, check=True)


def test_the_demo_learns_its_held_out_clips():
    done = in_new_process("-m", "zoo", "demo", "--json")
    result = json.loads(done.stdout)
    assert result["split"] == "test" and result["top1"] >= 0.9
    assert result["unseen"]["predictions"][0]["label"] == result["unseen"]["truth"]
    assert "oneDNN" not in done.stderr and "absl" not in done.stderr


def test_a_plugins_model_predicts_without_the_plugin(colour_videos, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    flags = ["--plugin", tmp_path / "mine.py", "--model=mean-colour", "--name=m", "--learning-rate=0.2"]
    in_new_process("-m", "zoo", "train", colour_videos, *flags)
    done = in_new_process("-m", "zoo", "predict", colour_videos / "red/0.mp4", "--model=m", "--json")
    assert json.loads(done.stdout)["predictions"][0]["label"] == "red"
    assert done.stderr == ""


def test_light_commands_do_not_import_tensorflow():
    code = f"""
import sys, zoo, zoo.cli.main as cli
zoo.video, zoo.Predictor, zoo.Records
for arguments in [["registry", "list"], ["cache"], *([name, "--help"] for name in {list(COMMANDS)})]:
    assert cli.run(arguments) == 0
print("tensorflow" in sys.modules or "keras" in sys.modules)
"""
    assert in_new_process("-c", code).stdout.endswith("False\n")


def test_the_commands_in_turn(command, colour_videos, tmp_path):
    def as_json(*arguments):
        status, out, err = command(*arguments, "--json")
        assert status == 0, err
        return [json.loads(line) for line in out.splitlines()]

    records = tmp_path / "records"
    assert as_json("convert", colour_videos, records)[0]["splits"] == {
        "train": 18,
        "validation": 3,
        "test": 3,
    }
    assert as_json("inspect", records)[0]["classes"]["red"] == {"train": 6, "validation": 1, "test": 1}
    assert "tsn" in [model["name"] for model in as_json("models")]
    (tmp_path / "recipe.flags").write_text("# a recipe\n--model=toy\n--epochs=9\n--option=width=4\n")
    (first,) = as_json("train", records, f"--flagfile={tmp_path / 'recipe.flags'}", "--epochs=2", "--name=m")
    assert (first["epochs"], first["videos"], first["split"]) == (2, 3, "test")
    assert as_json("registry", "show", "m")[0]["card"]["options"]["width"] == 4
    (second,) = as_json("train", records, "--model=toy-frozen", "--name=m")
    assert as_json("evaluate", "m", records)[0]["loss"] == pytest.approx(second["loss"], abs=0.01)
    assert command("registry", "promote", "m:1")[0] == 0
    assert [row["promoted"] for row in as_json("registry", "list")] == [True, False]
    assert command("registry", "remove", "m")[0] == 1
    assert as_json("cache", "clear")[0]["features"] > 0 and as_json("cache", "show")[0]["features"] == 0
    videos = [colour_videos / "red/0.mp4", tmp_path / "recipe.flags", colour_videos / "blue/0.mp4"]
    status, out, err = command("predict", *videos, "--model=m:2", "--top-k=1", "--json")
    assert [[each["label"] for each in json.loads(line)["predictions"]] for line in out.splitlines()] == [
        ["red"],
        ["blue"],
    ]
    assert status == 1 and "recipe.flags" in err


def test_every_recipe_setting_has_a_flag():
    assert train.RECIPE.keys() == SETTINGS


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train {tmp}/empty", "empty"),
        ("train {tmp}/single", "one class"),
        ("convert {tmp}/single {tmp}/out", "one class"),
        ("train {tmp}/nowhere", "does not exist"),
        ("train {videos} --model tns", "Unknown model 'tns'"),
        ("train {videos} --backbone vgg", "Unknown backbone"),
        ("train {videos} --backbone resnet101", "ZOO_WEIGHTS"),
        ("train {videos} --model toy --epochs 0", "epochs is 0"),
        ("train {videos} --model toy --epochs many", "epochs"),
        ("train {videos} --model toy --name a/b", "cannot name"),
        ("train {videos} --model toy-frozen --flip", "--finetune"),
        ("train {videos} --epoch 3", "Did you mean '--epochs'"),
        ("train", "Usage"),
        ("predict {videos}/red/0.mp4 --model gym", "No model 'gym'"),
        ("inspect {videos}", "zoo convert"),
        ("trian", "Did you mean 'train'"),
    ],
)
def test_a_users_error_is_clear_and_writes_nothing(
    command, colour_videos, tmp_path, zoo_home, monkeypatch, arguments, cause
):
    def unreachable(*_, **__):
        raise ConnectionError("no network")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", unreachable)
    (tmp_path / "empty").mkdir()
    shutil.copytree(colour_videos / "red", tmp_path / "single/red")
    status, out, err = command(
        *(each.format(tmp=tmp_path, videos=colour_videos) for each in arguments.split())
    )
    assert (status, out) == (1, "")
    assert cause in err.replace(str(tmp_path), "")
    # An empty mark says which cached records a live process may use.
    written = [path for path in zoo_home.rglob("*") if path.is_file() and path.parent.name != ".holders"]
    assert not written and not (tmp_path / "out").exists()


@pytest.mark.hub
@pytest.mark.parametrize("recipe", sorted(ROOT.glob("datasets/*/tsn*.flags")), ids=lambda path: path.name)
def test_the_papers_recipes_run(command, tmp_path, recipe):
    small = ["--backbone=resnet18", "--size=32", "--frames=2", "--epochs=1", "--name=m", "--flow=dis"]
    status, _, err = command("train", write_colours(tmp_path / "in", 3), f"--flagfile={recipe}", *small)
    assert status == 0, err
    assert zoo.registry.find("m").metrics["training"]["recipe"][-1]["optimizer"] == "sgd"
