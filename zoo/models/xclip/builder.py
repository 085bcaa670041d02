"""The network, its weights and its recipe."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import KerasTensor

from zoo import storage
from zoo.card import InputSpec
from zoo.errors import ZooError
from zoo.layers import ClassTexts, FoldTime, NormalizePixels, TransformerBlock, UnfoldTime
from zoo.layers.transformer import HEAD_WIDTH
from zoo.models.action_model import unnamed_classes
from zoo.models.blueprint import Blueprint
from zoo.models.catalogue import architecture
from zoo.models.checks import check_counts
from zoo.models.recipe import STRONG_AUGMENT, Probe, Recipe, Stage
from zoo.models.xclip import text
from zoo.models.xclip.matching import MatchTexts, PromptGenerator
from zoo.models.xclip.prompts import SLOT, prompts
from zoo.models.xclip.video import PATCH, CrossFrameBlock, FrameEmbeddings, PatchTokens
from zoo.weights import KINETICS_400, XClipFile, fetch, skipped, verify
from zoo.weights.pretrained import XCLIP, XCLIP_TOKENIZER

_DEPTH = 12
_VISION_HEADS, _EMBEDDING_HEADS = 12, 8


@architecture("xclip", classes=KINETICS_400, reads_text=True)
def xclip(
    classes: Sequence[str],
    weights: str | None = "default",
    *,
    prompt: str = SLOT,
    frames: int = 8,
    size: int = 224,
    depth: int = _DEPTH,
    width: float = 1.0,
) -> Blueprint:
    """X-CLIP: a video transformer that knows any classes from their names.

    After Ni et al., "Expanding Language-Image Pretrained Models for General Video Recognition" (2022).

        frames -> 12 cross-frame blocks -> frame transformer -> video embedding -+
        class names -> text tower (once, when built) -> prompt generator --------+-> classifier -> logits

    The tap `features` holds the unit video embedding, the zero-shot logits less their mean, and that mean.
    The classifier starts by passing those logits on, or at zero if the classes are only a count. With
    pretrained weights, plain `fit` trains the classifier. With random weights, `fit` trains everything.

    Args:
        weights: "default" or xclip-base-patch32, the path of such a safetensors file, or None.
        prompt: the text for a class, with {} where its name goes.
        frames: the number of equal segments, each of which gives a frame.
        size: the side of each frame, a multiple of 32 pixels.
        depth, width: the number of blocks, and the share of the channels. Only for random weights.

    Example:
        model = zoo.build("xclip", classes=["typing", "phoning"], prompt="a person {}")
    """
    pretrained = weights is not None
    _check(pretrained, frames, size, depth, width)
    texts = prompts(classes, prompt)
    locate = functools.cache(lambda: _locate(str(weights)))
    file = XClipFile(locate()) if pretrained and not skipped() else None
    neutral = pretrained and tuple(classes) == unnamed_classes(len(classes))
    channels, units = (HEAD_WIDTH * max(1, round(n * width)) for n in (_VISION_HEADS, _EMBEDDING_HEADS))

    def apply(layer: keras.Layer, module: str, *inputs: KerasTensor) -> Any:
        outputs = layer(*inputs)
        if file:
            file.load(layer, module)
        layer.trainable = not pretrained
        return outputs

    def embed(texts: Sequence[str]) -> np.ndarray:
        if neutral:
            return np.zeros((len(texts), units), "float32")
        return text.embed(texts, XClipFile(locate()), _tokenizer(str(weights)))

    clips = keras.Input((frames, size, size, 3), dtype="uint8", name="frames")
    tokens, video = _watch(clips, apply, pretrained, depth, channels, units)
    class_texts = ClassTexts(texts, embed if pretrained else None, name="class_texts")
    x = apply(PromptGenerator(blank=pretrained, name="prompts"), "", class_texts(video), tokens)
    if file:
        class_texts.fill()
    features = apply(MatchTexts(name="features"), "", video, x)
    classifier = keras.layers.Dense(len(classes), kernel_initializer="zeros", name="classifier")
    logits = classifier(features)
    if not neutral:
        count = len(classes)
        classifier.kernel.assign(np.vstack([np.zeros((units, count)), np.eye(count), np.ones(count)]))
    return Blueprint(
        keras.Model(clips, logits, name="xclip"),
        InputSpec(frames, (size, size)),
        taps={"features": "features"},
        recipe=_recipe(pretrained),
    )


def _watch(
    clips: KerasTensor, apply: Callable[..., Any], blank: bool, depth: int, channels: int, units: int
) -> tuple[KerasTensor, KerasTensor]:
    """Each frame's last tokens, and the video's embedding."""
    frames = clips.shape[1]
    x = NormalizePixels(XCLIP.mean, XCLIP.std, name="normalize")(FoldTime(name="fold_time")(clips))
    x = apply(PatchTokens(channels, blank=blank, name="patches"), "vision_model", x)
    for number in range(depth):
        block = CrossFrameBlock(frames, blank=blank, name=f"block_{number}")
        x = apply(block, f"vision_model.encoder.layers.{number}", x)
    tokens = UnfoldTime(frames, name="tokens")(x)
    plain, timed = apply(FrameEmbeddings(units, blank=blank, name="frame_embeddings"), "", tokens)
    x = apply(TransformerBlock(blank=blank, name="frame_transformer"), "mit.encoder.layers.0", timed)
    x = keras.layers.Add(name="frame_shortcut")([x, plain])
    return tokens, keras.layers.GlobalAveragePooling1D("channels_last", name="video")(x)


def _recipe(pretrained: bool) -> Recipe:
    if not pretrained:
        return Recipe((Stage(batch_size=8, learning_rate=3e-4, clip_norm=1, augment=STRONG_AUGMENT),))
    probe = Probe("features", "classifier", from_start=True)
    finetune = Stage(
        "finetune",
        unfreeze=True,
        epochs=5,
        batch_size=4,
        learning_rate=5e-6,
        clip_norm=1,
        augment=STRONG_AUGMENT,
    )
    return Recipe((probe,), finetune=(probe, finetune))


def _check(pretrained: bool, frames: int, size: int, depth: int, width: float) -> None:
    check_counts(frames=frames, size=size, depth=depth)
    if size % PATCH:
        raise ZooError(f"size is {size}, but xclip cuts frames into patches. Give a multiple of {PATCH}.")
    if not isinstance(width, int | float) or not 0 < width <= 4:
        raise ZooError(f"width is {width!r}. Give the share of the channels: more than 0, and at most 4.")
    if pretrained and (depth, width) != (_DEPTH, 1):
        raise ZooError(
            f"The weights of xclip have a depth of {_DEPTH} and a width of 1. "
            "Leave those options out, or start from random weights with --weights none."
        )


def _locate(weights: str) -> Path:
    if weights in ("default", XCLIP.name):
        return fetch(XCLIP)
    path = storage.local_path(weights)
    path = path / XCLIP.files[0] if path.is_dir() else path
    if not path.is_file():
        raise ZooError(
            f"The weights '{weights}' are neither a file nor a name known for xclip. "
            f"Give 'default', '{XCLIP.name}', a safetensors file's path, or None for random weights."
        )
    return path


def _tokenizer(weights: str) -> Path:
    """The one that lies beside a user's own weights, else the published one."""
    if weights not in ("default", XCLIP.name):
        beside = _locate(weights).with_name(XCLIP_TOKENIZER.files[0])
        if beside.is_file():
            verify(beside, XCLIP_TOKENIZER)
            return beside
    return fetch(XCLIP_TOKENIZER)
