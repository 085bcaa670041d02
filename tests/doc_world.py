"""What the docs' examples take for granted: a user's files and models, all tiny, and no downloads."""

import contextlib
import dataclasses
import shutil
from pathlib import Path

import keras
import pytest

import zoo
from tests.clips import write_video
from tests.footage import write_features, write_timed
from tests.toys import COLOURS, coloured, write_colours
from zoo.layers import ConvNorm
from zoo.models import catalogue
from zoo.models.backbones.assembly import STAGES
from zoo.models.backbones.backbone import BACKBONES
from zoo.weights import skipping

ROOT = Path(__file__).parents[1]
SMALL = {"frames": 4, "size": 64, "flow_size": 32, "units": 16, "window": 4}
PEOPLE = ("ann", "bob", "cat", "dan", "eve", "fay")
MOVES = (("right", "", "down"), ("", "down", "right"))


@contextlib.contextmanager
def tiny_architectures():
    """Models on an image backbone stay themselves, on a tiny one. A tiny 3D network replaces the others."""
    draw_up = catalogue.draw_up

    def shrunk(name, classes, weights, options):
        defaults = catalogue.default_options(name)
        if name in built_in and "backbone" not in defaults and options.keys() <= defaults.keys():
            return _tiny_3d(len(classes), pretrained=bool(weights and catalogue.own_classes(name)))
        small = {key: SMALL[key] for key in SMALL.keys() & defaults.keys() - options.keys()}
        blueprint = draw_up(name, classes, weights, small | options)
        stages = {key: _brief(getattr(blueprint.recipe, key)) for key in ("stages", "finetune")}
        recipe = dataclasses.replace(blueprint.recipe, **stages)
        return dataclasses.replace(blueprint, recipe=recipe, options=small | blueprint.options)

    built_in = zoo.list_models()
    with pytest.MonkeyPatch.context() as patch, skipping():
        patch.setattr(catalogue, "draw_up", shrunk)
        patch.setattr(catalogue, "_entries", dict(catalogue._entries))  # an example may add to it
        for name, backbone in BACKBONES.items():
            patch.setitem(BACKBONES, name, dataclasses.replace(backbone, add_layers=_tiny_backbone))
        yield


def _brief(stages):
    return stages and tuple(
        dataclasses.replace(each, epochs=1, least_steps=0) if isinstance(each, zoo.Stage) else each
        for each in stages
    )


def _tiny_backbone(net, x):
    x = keras.layers.AveragePooling2D(16, name=net.name("shrink"))(x)
    for stage in STAGES[1:3]:
        layer = keras.layers.Conv2D(32, 3, 1, "same", activation="relu", name=net.name(stage))
        layer.trainable = not net.pretrained
        x = net.insert(stage, layer(x))
    net.grids.append(x)
    return net.last_pool(x)


def _tiny_3d(classes, pretrained):
    frames = keras.Input((None, 16, 16, 3), dtype="uint8", name="frames")
    x = keras.layers.Rescaling(1 / 255)(frames)
    x = ConvNorm(16, (1, 3, 3), activation="relu", frozen_statistics=True, name="middle")(x)
    x = keras.layers.GlobalAveragePooling3D(name="features")(x)
    return zoo.Blueprint(
        keras.Model(frames, keras.layers.Dense(classes, name="classifier")(x)),
        zoo.InputSpec(4, (16, 16)),
        taps={"middle": "middle", "features": "features"},
        recipe=zoo.Recipe((zoo.Probe("features", "classifier") if pretrained else zoo.Stage(epochs=1),)),
    )


def furnish():
    """Fill the working folder, and the registry."""
    shutil.copytree(ROOT / "datasets", "datasets")
    _write_clips()
    _write_recordings()
    videos = {f"{number}.mp4": ("", MOVES[number % 2]) for number in range(5)}
    shutil.move(write_timed(Path("footage"), videos), "spans.csv")
    write_features(Path("features"), videos=len(videos), chunks=12)
    for name in ("monday", "tuesday", "office", "camera"):
        shutil.copy("footage/0.mp4", f"{name}.mp4")

    zoo.convert("lab_videos", "tfrecords/monday")
    zoo.train("footage", name="door", annotations="spans.csv")
    gym = zoo.train(zoo.convert("my_videos", "tfrecords/gym"), "tsn", "gym").version
    for name in ("gym", "gym", "gym", "room", "office"):
        zoo.registry.add(name, lambda folder: shutil.copytree(gym.path, folder, dirs_exist_ok=True))


def _write_clips():
    write_colours(Path("my_videos"), 6)
    for name in ("gym", "videos", "office"):
        shutil.copytree("my_videos", name)
    for name in ("new_videos", "checked_clips"):
        write_colours(Path(name), 3, first_seed=10)
    for name in ("clip", "new", "a", "b", "door", "desk"):
        write_video(f"{name}.mp4", coloured("red", 20))
    clips = [(f"{colour}/{seed}.mp4", colour) for colour in COLOURS for seed in range(6)]
    for table in ("labels.csv", "gym/labels.csv"):
        _write_rows(table, [("video", "label"), *clips])
    _write_rows("lists/train.txt", [(name, list(COLOURS).index(label)) for name, label in clips], " ")
    _write_boxes("new_boxes.csv", [Path("new.mp4"), *Path("new_videos").rglob("*.mp4")])


def _write_recordings():
    rows = [("video", "label", "recording", "view", "group")]
    for number, (person, colour) in enumerate((each, colour) for each in PEOPLE for colour in COLOURS):
        for side, view in enumerate(("door", "desk")):
            name = f"{view}/{number:04}.mp4"
            write_video(Path("lab_videos", name), coloured(colour, 100 + 2 * number + side))
            rows.append((name, colour, number, view, person))
    for table in ("views.csv", "lab_videos/views.csv"):
        _write_rows(table, rows)
    _write_boxes("boxes.csv", Path("lab_videos").rglob("*.mp4"))


def _write_boxes(table, videos):
    _write_rows(table, [("video", "x", "y", "w", "h"), *((each.as_posix(), 8, 4, 20, 24) for each in videos)])


def _write_rows(table, rows, separator=","):
    Path(table).parent.mkdir(exist_ok=True)
    Path(table).write_text("\n".join(separator.join(map(str, row)) for row in rows))
