import math
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zoo import storage
from zoo.cli import model_flags, output, shared
from zoo.cli.command import Command
from zoo.errors import ZooError
from zoo.inference.predictor import Attention, Explanation, Predictions, Predictor

if TYPE_CHECKING:
    from zoo.pictures.explaining import Evidence


def predict(flags: dict[str, Any], video: str, *more: str) -> None:
    """Label video files, or folders of frames. One that cannot be read does not stop the others."""
    videos, failures = [video, *more], 0
    explaining = flags.get("explain") or "explain_to" in flags
    if flags.get("views") and flags.get("attention"):
        raise ZooError("Each view has its own attention. Give either --views or --attention.")
    if flags.get("views") and (explaining or "overlay" in flags):
        raise ZooError("A picture shows one video's own result. Leave out --views to draw one.")
    model_flags.check_drawing(flags, videos, explaining)
    sheets = _sheets(flags, videos) if explaining else {}
    predictor = model_flags.open_model(flags, math.inf if explaining else len(videos))
    if explaining:
        from zoo.pictures.explaining import check_explainable

        check_explainable(predictor.card)
    options = {name: flags[name] for name in ("top_k", "boxes") if name in flags}
    if flags.get("views"):
        _print(videos, predictor.predict_views(videos, **options), flags)
        return
    results = predictor.predict_many(videos, attention=flags.get("attention", False), **options)
    for path, result in zip(videos, results, strict=True):
        try:
            if isinstance(result, ZooError):
                raise result
            _show(predictor, path, result, sheets.get(path), flags)
        except ZooError as error:
            if not more:
                raise
            print(f"Error: {error}", file=sys.stderr)
            failures += 1
    if failures:
        raise ZooError(
            f"{failures} of the {len(videos)} videos could not be {'explained' if sheets else 'read'}."
        )


def _sheets(flags: dict[str, Any], videos: list[str]) -> dict[str, Path]:
    """Where each video's explanation goes. Videos of one name are numbered."""
    from zoo.pictures.targets import picture_target

    if "explain_to" in flags and len(videos) > 1:
        raise ZooError("--explain_to names one picture. Give one video, or use --explain, which names each.")
    seen: Counter[str] = Counter()
    sheets = {}
    for video in dict.fromkeys(videos):
        stem = storage.local_path(video).stem
        seen[stem.casefold()] += 1
        number = f"-{seen[stem.casefold()]}" if seen[stem.casefold()] > 1 else ""
        sheets[video] = picture_target(flags.get("explain_to", f"{stem}.explained{number}.png"), videos)
    return sheets


def _show(
    predictor: Predictor,
    video: str,
    result: Predictions | Explanation,
    sheet: Path | None,
    flags: dict[str, Any],
) -> None:
    predictions = result.predictions if isinstance(result, Explanation) else result
    font, evidence = flags.get("font"), None
    try:
        if sheet:
            from zoo.pictures.explaining import explain

            label = predictions[0].label
            evidence = explain(predictor, video, sheet, label=label, boxes=flags.get("boxes"), font=font)
    finally:  # The labels stand even if their picture cannot be drawn.
        _print(video, result, flags, evidence)
    if "overlay" in flags:
        from zoo.pictures.overlays import overlay

        overlay(video, flags["overlay"], predictions, font=font)


def _print(
    video: str | list[str],
    result: Predictions | Explanation,
    flags: dict[str, Any],
    evidence: "Evidence | None" = None,
) -> None:
    predictions, attention = result if isinstance(result, Explanation) else (result, [])
    unsure = bool(predictions.unsure)
    if flags.get("json"):
        fields: dict[str, Any] = {
            "video": video,
            "predictions": [each._asdict() for each in predictions],
            "unsure": unsure,
        }
        if attention:
            fields["attention"] = [each._asdict() for each in attention]
        if evidence:
            frames = [each._asdict() for each in evidence.frames]
            fields["explanation"] = {
                "label": evidence.label,
                "frames": frames,
                "picture": str(evidence.picture),
            }
        output.print_json(fields)
        return
    name = video if isinstance(video, str) else " + ".join(video)
    scores = ", ".join(f"{label} {score:.1%}" for label, score in predictions)
    lines = [f"{name}: {scores}{' (unsure)' * unsure}", *_bars(attention)]
    if evidence:
        lines += [f"  What spoke for {evidence.label}, drawn in {evidence.picture}:", *_bars(evidence.frames)]
    print("\n".join(lines), flush=True)


def _bars(frames: list[Attention]) -> list[str]:
    most = max((weight for _, weight in frames), default=0) or 1
    return [
        f"  {time:7.2f} s  {weight:6.1%}  {'#' * round(20 * weight / most)}".rstrip()
        for time, weight in frames
    ]


command = Command(
    'zoo predict VIDEO... [--model M] [--labels "a,b"] [--server URL]',
    predict,
    model_flags.MODEL,
    {
        "top_k": (int, "how many labels (5)"),
        "views": (bool, "the videos show one action from several cameras: give one result"),
        "attention": (bool, "show each frame's weight, for a model with attention"),
        "explain": (bool, "show which frames and regions decided, and draw them in ./VIDEO.explained.png"),
        "explain_to": (str, "explain, and draw in this PNG or JPEG file"),
        "overlay": (str, "write an MP4 copy of the video that shows its label"),
    },
    *(model_flags.FONT, shared.BOXES, shared.PRECISION, shared.JSON),
)
