"""The public functions that join conversion, models and the registry."""

import functools
import os
from typing import Any

import keras
import tensorflow as tf

from zoo import registry, storage
from zoo.errors import ZooError
from zoo.exporters.version import register, require_built, say_if_not_in_use
from zoo.inference.loading import load
from zoo.inference.predictor import Predictor
from zoo.models.action_model import ActionModel
from zoo.progress import log
from zoo.records.conversion import Conversion
from zoo.records.manifest import Records
from zoo.records.pipeline import naming_damage
from zoo.records.recorder import CLIP_SECONDS, Sources, is_live, record_beside
from zoo.records.sources import as_records, plan_conversion, records_or_conversion
from zoo.records.tfds_source import as_place, name_of
from zoo.records.unlabelled import unlabelled_clips
from zoo.training import evaluation, reporting
from zoo.training.fitting import for_fit
from zoo.training.matching import check_data, match_records, require_classes, require_labels, require_teacher
from zoo.training.settings import take
from zoo.video.views import Augment

Data = Records | storage.PathLike


def convert(source: storage.PathLike | Sources, out: storage.PathLike, **options: Any) -> Records:
    """Write videos as records, or reuse those in `out` if nothing has changed.

    >>> records = zoo.convert("gym_videos", "tfrecords/gym")

    Args:
        source: a folder of videos, a table of them, a TFDS dataset (its folder, `tfds:NAME` or builder), or
            a list of cameras to record unlabelled clips from.
        out: a new or empty folder, or earlier records. It may be a `gs://` or `s3://` URL.
        **options: `annotations`, `format`, `fold`, `protocol`, `hold_out`, `split_seed`, `short_side`,
            `max_rate`, `quality`, `flow` and `person`. For cameras, `duration` and `clip_seconds`. For
            TFDS, `frame_rate`, `video_key` and `label_key`. `beam` runs the work on Apache Beam: a list of
            pipeline options, or `True` for the local runner.
    """
    recording = take(options, {"duration", "clip_seconds"})
    source, beam = as_place(source), options.pop("beam", None)
    if is_live(source):
        seconds = recording.get("duration"), recording.get("clip_seconds", CLIP_SECONDS)
        source = record_beside(source, out, *seconds, **options)
    elif recording:
        raise ZooError(f"{min(recording)} applies only to cameras. Leave it out.")
    if not isinstance(source, str | os.PathLike):
        raise ZooError("Give one folder or table of videos. Only cameras can be several.")
    conversion = plan_conversion(source, out, beam=beam, **options)
    if conversion.labelled:
        require_classes(conversion, source)
    return conversion.run()


def dataset(
    records: Data,
    split: str,
    model: ActionModel,
    *,
    batch_size: int = 8,
    augment: Augment | None = None,
    unlabelled: Data | None = None,
    seed: int = 0,
) -> tf.data.Dataset:
    """Batches of (frames, label) for `model.fit`, with labels matched to the model's classes by name.

    The training split is shuffled and augmented anew each epoch. The others give centre views in order.
    For a taught model, training targets are a dict of the label and the teacher's features, which are
    cached first, and `unlabelled` adds a folder or records of videos to learn those from. A timed model
    gets (cached features, multi-hot targets, weights): windows in training, and else whole videos.

    >>> model.fit(zoo.dataset(records, "train", model), validation_data=zoo.dataset(records, "val", model))
    """
    records = records if isinstance(records, Records) else Records(records)
    require_labels(records, records)
    clips = records.require(split)
    if require_built(model).learnt_from and not any(clip.split == "train" for clip in clips):
        check_data(model.card, records, same_flow=True)  # the card says how its training data was stored
    else:
        match_records(model, records)
    require_teacher(model, unlabelled)
    if unlabelled and not any(clip.split == "train" for clip in clips):
        raise ZooError(f"Unlabelled videos join the training split, not {split!r}. Leave them out here.")
    extra = unlabelled_clips(unlabelled, records) if unlabelled else []
    batches = for_fit(model, clips, extra, batch_size, augment, seed)
    batches.naming_damage = functools.partial(naming_damage, [*clips, *extra])  # for `fit`
    return batches


def evaluate(
    model: ActionModel | Predictor | storage.PathLike,
    data: Data,
    split: str | None = None,
    *,
    precision: str | None = None,
    report: storage.PathLike | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Score a Keras model, a predictor or a registered model's name on records or labelled videos.

    By default it scores the test split, else validation. Of videos that come with no split, it scores
    all that the model has not learnt from. `report` names an HTML file to write, with plots and the worst
    mistakes.

    >>> zoo.evaluate("gym", records)["top1"]
    """
    if report is not None:
        report = reporting.check_path(report)
    if not isinstance(model, keras.Model | Predictor):
        model = load(model, precision or "auto")
    elif precision:
        raise ZooError("This model has its precision already. Give it to zoo.build or zoo.load.")
    if isinstance(model, Predictor):
        version, learnt_from = model.version, model.version.learnt_from if model.version else None
    else:
        version, learnt_from = None, require_built(model).learnt_from
    data = as_place(data)
    source = records_or_conversion(data, model.card, **options)
    require_labels(source, data)
    check_data(model.card, source, same_flow=True)
    records = as_records(source)
    clips = records.require(split or evaluation.held_out_split(records))
    if not split and isinstance(source, Conversion) and not any(clip.split for clip in source.listing.clips):
        if learnt_from is not None:
            clips = evaluation.unseen_clips(records, learnt_from) or clips
        elif clips != records.index:
            log.info(f"Scoring {len(clips)} of {len(records.index)} videos. For them all, pass --split all.")
    seen = evaluation.warn_if_seen(clips, learnt_from or ())
    examination = evaluation.examine(model, records, clips, learnt_from=learnt_from)
    metrics = examination.metrics
    if learnt_from is not None:
        metrics["held_out"] = not seen
    if report is not None:
        title = f"{version or model.card.architecture} on {name_of(storage.locate(data))}"
        training = version.metrics.get("training") if version else None
        metrics |= reporting.report_or_warn(report, title, examination, records, training)
    return metrics


def save(model: ActionModel, name: str, metrics: dict[str, Any] | None = None) -> registry.Version:
    """Register a model, trained or not, as the next version of `name`.

    >>> zoo.save(model, "gym", zoo.evaluate(model, records))
    """
    version = register(require_built(model), name, metrics or {})
    say_if_not_in_use(version)
    return version
