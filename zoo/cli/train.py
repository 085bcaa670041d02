import json
from typing import Any

import zoo
from zoo.cli import output, shared
from zoo.cli.command import Command, Flags
from zoo.errors import ZooError
from zoo.quiet import import_tensorflow

RUN: Flags = {
    "model": (
        str,
        "the architecture (chosen on held-out clips, or 2s-lstm for timed labels); see `zoo models`",
    ),
    "name": (str, "the name to register (that of the data)"),
    "weights": (str, "default, none, a weights name, a path or a registered version"),
    "finetune": (bool, "train the backbone too"),
    "refit": (bool, "after choosing settings, train again on training and validation clips together"),
    "report": (str, "where to write the HTML report (in $ZOO_HOME/reports)"),
    "seed": (int, "the seed of the weights, the order and the augmentation (0)"),
}
BUILDER: Flags = {
    "backbone": (str, "resnet18, resnet50, resnet101, mobilenetv3 or vgg16"),
    "streams": (str, "rgb, flow or both, for tsn (rgb) and 2s-lstm (both)"),
    "frames": (int, "frames in a clip"),
    "size": (int, "their height and width"),
    "width": (float, "a factor for the channels of mdn or c3d"),
    "consensus": (str, "average, max or weighted"),
    "non_local": (str, "non-local blocks: 1, 2, 4, 8, or one stage from res2 to res5"),
    "option": (list, "any other option of the builder, as NAME=VALUE; may be repeated"),
}
TEACHER: Flags = {
    "teacher": (str, "i3d, i3d:WEIGHTS, r2plus1d, a registered version, or none (none)"),
    "unlabelled": (str, "a folder or records of more videos, for a teacher or marnet to learn from"),
    "views": (int, "how many fixed views of each clip the teacher sees"),
    "teacher_size": (int, "the side of the teacher's frames (its own)"),
    "taps": (str, "the taps that the cosine compares, with commas between"),
    "cosine": (float, "the weight of each tap's cell cosine"),
    "mmd": (float, "the weight of the MMD between output features"),
    "soft_labels": (float, "the weight of the teacher's class probabilities"),
    "standardise": (bool, "standardise the teacher's channels; --nostandardise does not"),
    "progressive": (bool, "switch on the cosine, the MMD and the labels one after another"),
}
DETECTION: Flags = {
    "window": (int, "the chunks in a timed model's training window"),
    "stability": (float, "the weight of the flow stability loss"),
    "similarity": (float, "the weight of the temporal similarity loss"),
    "compare_steps": (bool, "the similarity compares the streams' steps, not their states"),
    "last_step": (bool, "only a window's last chunk has a cross-entropy"),
    "apart": (bool, "each stream has its own cross-entropy; --noapart gives one to their sum"),
    "mixup": (bool, "blend each training window with another; --nomixup does not"),
}
ADAPTATION: Flags = {
    "from": (str, "adapt this registered model to unlabelled recordings, as its next version"),
    "validation": (
        str,
        "with --from: labelled data, on which the new version must be no worse to be promoted",
    ),
}
RECIPE: Flags = {
    "epochs": (int, "the most epochs of the recipe's last stage"),
    "patience": (int, "stop after this many epochs with no gain; 0 never stops early"),
    "batch_size": (int, "clips or windows in a step"),
    "optimizer": (str, "adamw or sgd"),
    "learning_rate": (float, "the highest rate"),
    "weight_decay": (float, "decoupled decay of the kernels"),
    "clip_norm": (float, "shrink gradients whose norm is greater"),
    "schedule": (str, "cosine, step or constant"),
    "decay_every": (int, "epochs between the drops of the step schedule"),
    "decay": (float, "the factor of each drop"),
    "flip": (bool, "mirror half of the training views"),
    "min_scale": (float, "the least side of a training crop, as a share"),
    "aspect": (float, "the most that a training crop is stretched"),
    "corners": (bool, "crop at the corners and the centre only"),
    "colour": (float, "the most that brightness, contrast and saturation change, as a share"),
}


def train(flags: dict[str, Any], data: str) -> None:
    """Train on records or labelled videos, and register the model. Running it again resumes."""
    import_tensorflow()
    shared.load_plugins(flags)
    as_json = flags.pop("json", False)
    options = dict(map(_option, flags.pop("option", ())))
    if flags.get("weights", "").lower() == "none":
        flags["weights"] = None
    options |= flags
    trained = _adapt(data, options) if options.keys() & ADAPTATION.keys() else zoo.train(data, **options)
    if trained.is_chief:
        output.print_scores(str(trained.version), trained.metrics, as_json)


def _adapt(data: str, options: dict[str, Any]) -> Any:
    if not ADAPTATION.keys() <= options.keys():
        raise ZooError(
            "--from and --validation go together: a model to adapt, and labelled videos to judge it on."
        )
    for name in options.keys() - {
        *ADAPTATION,
        *RECIPE,
        *shared.SOURCE,
        "finetune",
        "seed",
        "precision",
        "report",
    }:
        raise ZooError(f"--from keeps the model's name and options, so --{name} cannot apply. Leave it out.")
    return zoo.adapt(options.pop("from"), data, **options)


def _option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ZooError(f"--option {text} has no value. Write it as NAME=VALUE.")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


command = Command(
    "zoo train DATA [--model M] [--name N] [--annotations PATH] [--finetune]",
    train,
    *(
        RUN,
        BUILDER,
        TEACHER,
        DETECTION,
        ADAPTATION,
        RECIPE,
        shared.SOURCE,
        shared.PRECISION,
        shared.PLUGIN,
        shared.JSON,
    ),
)
