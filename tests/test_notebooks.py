"""The notebooks in colab/, run at a small size with no download, and the helpers that they use."""

import base64
import csv
import html
import io
import json
import os
import re
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from PIL import Image
from safetensors.numpy import save_file

import zoo
from benchmarks.rtsp_camera import free_port
from zoo import demo, registry

COLAB = Path(__file__).parents[1] / "colab"
# The architecture of each model that a notebook registers, and how many pictures it shows.
NOTEBOOKS = {
    "your_own_videos": ({"mine": "tsn"}, 5),
    "tsn_non_local": ({"tsn-rgb": "tsn", "tsn-non-local": "tsn", "tsn-flow": "tsn"}, 7),
    "2s_lstm": ({"detector": "2s-lstm"}, 3),
    "resnet_lstm_attention": ({"attentive": "resnet-lstm-attention"}, 8),
    "marnet": ({"multi-view": "marnet"}, 5),
    "mdn_soft_transfer": ({"tiny-teacher": "tiny-3d", "alone": "mdn-small", "taught": "mdn-small"}, 6),
    "export_and_serving": ({"deployed": "tsn"}, 2),
}


def read(name):
    return nbformat.read(COLAB / f"{name}.ipynb", as_version=4)


def tagged(notebook, tag):
    (cell,) = (cell for cell in notebook.cells if tag in cell.metadata.get("tags", ()))
    return cell


def pictures_in(markup):
    found = re.findall(r'src="data:image/png;base64,([^"]+)"', markup)
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(each)))) for each in found]


def zip_up(folder, target, prefix=""):
    with zipfile.ZipFile(target, "w") as archive:
        for path in folder.rglob("*.*"):
            archive.write(path, prefix + path.relative_to(folder).as_posix())
        archive.writestr("__MACOSX/._gym", "")
    return target


@pytest.fixture(scope="module")
def random_resnet18(tmp_path_factory):
    """A file in timm's layout, so that the notebooks take the path of a pretrained backbone."""
    rng, tensors = np.random.default_rng(0), {}

    def add(conv, norm, inputs, outputs, side):
        tensors[f"{conv}.weight"] = rng.normal(0, inputs**-0.5 / side, (outputs, inputs, side, side))
        for name, value in {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}.items():
            tensors[f"{norm}.{name}"] = np.full(outputs, value)

    add("conv1", "bn1", 3, 64, 7)
    for level, (before, width) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], start=1):
        for block, number in [(0, 1), (0, 2), (1, 1), (1, 2)]:
            name, inputs = f"layer{level}.{block}", before if (block, number) == (0, 1) else width
            add(f"{name}.conv{number}", f"{name}.bn{number}", inputs, width, 3)
        if before != width:
            add(f"layer{level}.0.downsample.0", f"layer{level}.0.downsample.1", before, width, 1)
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    save_file({name: tensor.astype(np.float32) for name, tensor in tensors.items()}, path)
    return path


@pytest.fixture
def run(tmp_path, monkeypatch, random_resnet18):
    """Runs a notebook with some settings changed, and checks what every notebook must do."""
    monkeypatch.setenv("ZOO_NOTEBOOK_SMALL", "1")
    monkeypatch.setenv("ZOO_NOTEBOOK_WEIGHTS", str(random_resnet18))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for name in ("HF_HUB_CACHE", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def run(name, **settings):
        notebook = read(name)
        tagged(notebook, "settings").source += "".join(f"\n{k} = {v!r}" for k, v in settings.items())
        NotebookClient(notebook, timeout=600, startup_timeout=300).execute(cwd=str(tmp_path))
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
        shown = [output.data for output in outputs if "data" in output]
        markup = "".join(data.get("text/html", "") for data in shown)
        plots = "".join(f'src="data:image/png;base64,{d["image/png"]}"' for d in shown if "image/png" in d)
        pictures = pictures_in(markup + plots)
        models, count = NOTEBOOKS[name]
        assert {each: registry.find(each).card.architecture for each in registry.names()} == models
        assert len(pictures) == count
        assert all(picture.std() > 5 for picture in pictures)
        text = "".join(output.text for output in outputs if output.get("name") == "stdout")
        return SimpleNamespace(text=text, markup=markup)

    return run


def history(name, stage=-1):
    return registry.find(name).metrics["training"]["stages"][stage]["history"]


def test_your_own_videos_goes_from_an_uploaded_zip_to_a_model_to_download(run, tmp_path):
    videos = demo.write_clips(tmp_path / "drawn", 8)
    (videos / "wave").rename(videos / "Café <b>")
    zip_up(videos, tmp_path / "my gym.zip", "gym/")
    shown = run("your_own_videos", DATA="my gym.zip")
    version = registry.find("mine")
    assert set(version.card.classes) == {"Café <b>", "jump", "kick", "slide"}
    assert f"test clips: {version.metrics['top1']:.0%}" in shown.text
    assert "Café &lt;b&gt;" in shown.markup and "<b>" not in shown.markup
    assert "<video" in shown.markup and "<title>mine:1</title>" in html.unescape(shown.markup)
    with zipfile.ZipFile(tmp_path / "mine-model.zip") as archive:
        assert json.loads(archive.read("card.json"))["classes"] == list(version.card.classes)


def test_the_tsn_notebook_trains_blocks_and_a_flow_stream(run):
    assert "A new block changes nothing: True" in run("tsn_non_local").text
    assert registry.find("tsn-non-local").card.options["non_local"] and history("tsn-non-local")
    assert registry.find("tsn-flow").card.flow and not registry.find("tsn-rgb").card.flow


def test_the_2s_lstm_notebook_plots_the_losses_that_training_logs(run):
    shown = run("2s_lstm")
    assert f"mAP {registry.find('detector').metrics['map']:.1%}" in shown.text and "<video" in shown.markup
    assert {"val_map", "stability", "similarity", "state_size"} <= history("detector")[0].keys()


def test_the_attention_notebook_scores_both_stages(run):
    text = run("resnet_lstm_attention").text
    assert f"stage 1 alone: {registry.find('attentive').metrics['top1_first_stage']:.0%}" in text


def test_the_marnet_notebook_tests_on_a_camera_that_it_never_learnt_from(run, tmp_path):
    assert "together: " in run("marnet").text
    clips = zoo.Records(tmp_path / "records" / "marnet").clips("all")
    assert all((clip.view == "front") == (clip.split == "test") for clip in clips)
    assert {"view", "class", "spread"} <= history("multi-view", 0)[0].keys()


def test_the_soft_transfer_notebook_is_taught_by_its_own_teacher(run):
    run("mdn_soft_transfer")
    assert registry.find("taught").metrics["training"]["teacher"] == "tiny-teacher:1"
    assert "teacher" not in registry.find("alone").metrics["training"]
    first, *_, last = history("taught")
    assert last["cosine_middle"] < first["cosine_middle"] and "val_top1" in last


def test_the_export_notebook_gets_one_answer_from_every_form(run, tmp_path):
    text = run("export_and_serving", PORT=free_port()).text
    answers = re.findall(r"(?:registered|LiteRT|SavedModel|TF Serving): (\w+) ([\d.]+)", text)
    assert len(answers) == (3 if "no server was started" in text else 4)
    assert len({label for label, _ in answers}) == 1
    assert np.ptp([float(score) for _, score in answers]) < 2e-3
    assert (tmp_path / "deployed-int8.tflite").stat().st_size < (
        tmp_path / "deployed.tflite"
    ).stat().st_size / 2
    assert "serving_default(frames: uint8" in text and "--model_config_file=" in text


def test_notebooks_are_listed_stored_clean_and_begin_with_the_same_install():
    assert {path.stem for path in COLAB.glob("*.ipynb")} == NOTEBOOKS.keys()
    install = tagged(read("your_own_videos"), "install").source
    for name in NOTEBOOKS:
        nbformat.validate(notebook := read(name))
        cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
        assert cells[0].source == install
        assert not any(cell.outputs or cell.execution_count for cell in cells)
        assert f"({name}.ipynb)" in (COLAB / "README.md").read_text(encoding="utf-8")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Runs the first cell where the zoo is absent, and returns what it asks pip to install."""
    monkeypatch.chdir(tmp_path)
    present = [SimpleNamespace(name="tensorflow", version="2.20.0")]
    monkeypatch.setattr(metadata, "distributions", lambda: present)

    def install(source, status=0):
        commands = []

        def pip(command, **_):
            commands.append(command)
            return subprocess.CompletedProcess(command, status, "", "no such repository")

        monkeypatch.setattr(subprocess, "run", pip)
        cell = tagged(read("your_own_videos"), "install").source
        exec(cell.replace('SOURCE = ""', f"SOURCE = {source!r}"), {})
        return commands[0][commands[0].index("--quiet") + 1 :]

    return install


def test_the_first_cell_installs_from_git_or_a_wheel_and_keeps_tensorflow(install, tmp_path):
    for typed in ("file:///zoo.git", " git+file:///zoo.git "):
        assert install(typed) == ["git+file:///zoo.git", "tensorflow==2.20.0"]
    with pytest.raises(RuntimeError, match="no such repository"):
        install("file:///absent.git", status=1)
    with pytest.raises(RuntimeError, match="upload its wheel"):
        install("")
    (wheel := tmp_path / "action_zoo-0.1.0-py3-none-any.whl").touch()
    assert install("") == [wheel.name, "tensorflow==2.20.0"]


def test_a_long_video_moves_just_when_its_table_says(tmp_path):
    folder, table = demo.write_long_videos(tmp_path, 1)
    spans = [
        (float(row["start"]), float(row["end"])) for row in csv.DictReader(table.read_text().splitlines())
    ]
    times, frames = map(np.array, zip(*zoo.video.frames(folder / "000.mp4"), strict=True))
    moved = (np.abs(frames - frames[0].astype(int)) > 60).any(axis=(1, 2, 3))
    within = np.array([(start <= times) & (times < end) for start, end in spans])
    assert len(spans) == 4 and not moved[~within.any(0)].any()
    assert all(moved[span].mean() > 0.7 for span in within)


@pytest.mark.parametrize("prefix", ["", "gym/"])
def test_an_upload_is_unpacked_with_its_table_and_anew_when_it_changes(tmp_path, prefix):
    drawn, table = demo.write_recordings(tmp_path / "drawn", 1)
    folder, found = demo.open_upload(zip_up(drawn, tmp_path / "gym.ZIP", prefix), "views.csv")
    assert found.read_bytes() == table.read_bytes() and len(list(folder.glob("*/*.mp4"))) == 12
    (drawn / "left" / "000.mp4").unlink()
    folder, found = demo.open_upload(zip_up(drawn, tmp_path / "gym.ZIP", prefix))
    assert found is None and len(list(folder.glob("*/*.mp4"))) == 11


def test_an_absent_or_unfinished_upload_is_named(tmp_path):
    with pytest.raises(zoo.ZooError, match=r"gym\.zip does not exist"):
        demo.open_upload(tmp_path / "gym.zip")
    upload = zip_up(demo.write_clips(tmp_path / "drawn", 1), tmp_path / "gym.zip")
    upload.write_bytes(upload.read_bytes()[:1000])
    with pytest.raises(zoo.ZooError, match=r"Cannot unpack .*gym\.zip"):
        demo.open_upload(upload)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["drawn", "gym.zip"]
