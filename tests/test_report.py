import base64
import json
import re
import shutil

import cv2
import numpy as np
import pytest

import zoo
from tests.browser import visit
from tests.clips import write_video
from tests.toys import COLOURS
from zoo.card import InputSpec, ModelCard
from zoo.cli import output
from zoo.cli.evaluate import command
from zoo.inference.predictor import Predictor
from zoo.report import classes, mistakes, plots, projection, timelines
from zoo.report.examination import ClipDetails, Examination, TimedDetails
from zoo.report.verdicts import verdicts_of
from zoo.training import evaluation, reporting
from zoo.training.average_precision import average_precisions
from zoo.training.map_intervals import map_intervals
from zoo.training.scores import full_scores

HOSTILE = "<img src=x onerror=alert(1)>"
NAMES = (HOSTILE, "打电话", "قراءة")
SPEC = InputSpec(4, (8, 8))
TRAINING = {
    "choice": [{"model": HOSTILE, "top1": 0.5, "chosen": True}],
    "stages": [
        {
            "stage": HOSTILE,
            "chosen": {"best_epoch": 1},
            "history": [
                {"loss": 2.0, "val_loss": 1.0, "mmd": -0.1},
                {"loss": 1.0, "val_loss": 1.5, "mmd": 0.0},
            ],
        }
    ],
}


def red_blind(batch):
    """Says the brightest channel of blue and green, and so green or blue for red."""
    means = batch["frames"].mean((1, 2, 3))[:, ::-1] / 20
    return {"logits": means * [1, 1, 0], "attention": np.tile([0.1, 0.6, 0.2, 0.1], (len(means), 1))}


def predictor(names=tuple(COLOURS)):
    return Predictor(ModelCard("toy", names, {"frames": SPEC}, extras=("attention",)), red_blind)


def pictures_in(html, section):
    part = re.search(f'<section id="{section}".*?</section>', html, re.DOTALL)[0]
    jpegs = map(base64.b64decode, re.findall('src="data:image/jpeg;base64,([^"]+)"', part))
    return [cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)[..., ::-1] for jpeg in jpegs]


@pytest.fixture(scope="module")
def leaky_records(colour_videos, tmp_path_factory):
    """Classes with awkward names, and a re-encoded training clip in the test split."""
    folder = tmp_path_factory.mktemp("leaky")
    shutil.copytree(colour_videos, folder, dirs_exist_ok=True)
    rows = [
        f"{colour}/{number}.mp4,{name},{'train' if number < 4 else 'test'}"
        for colour, name in zip(COLOURS, NAMES, strict=True)
        for number in range(8)
    ]
    write_video(folder / "copy.mkv", [frame for _, frame in zoo.video.frames(folder / "green" / "0.mp4")])
    rows.append(f"copy.mkv,{NAMES[1]},test")
    (folder / "labels.csv").write_text("\n".join(["video,label,split", *rows]), encoding="utf-8")
    return zoo.convert(folder, folder.with_name("leaky-records"), annotations=folder / "labels.csv")


def timed_examination(clip, lengths, count=4, seed=0):
    rng, targets, scores = np.random.default_rng(seed), [], []
    for length in lengths:
        labels = (rng.integers(count, size=length) * rng.integers(2, size=length)).repeat(20)[:length]
        targets.append(np.eye(count, dtype=bool)[labels])
        logits = rng.uniform(1, 3) * targets[-1] + rng.normal(size=(length, count)).astype(np.float32)
        scores.append(np.exp(logits) / np.exp(logits).sum(1, keepdims=True))
    names = ("background", *NAMES, *(f"class {n}" for n in range(count - 4)))
    plain, calibrated = (
        each[1:] for each in average_precisions(np.concatenate(targets), np.concatenate(scores))
    )
    metrics = {
        "split": "test",
        "videos": len(lengths),
        "map": np.nanmean(plain),
        "mcap": np.nanmean(calibrated),
    }
    metrics["per_class"] = {name: ap for name, ap in zip(names[1:], plain, strict=True) if ap > 0}
    card = ModelCard("toy", names, {"frames": SPEC}, task="timed")
    return Examination(card, [clip] * len(lengths), metrics, TimedDetails(targets, scores))


def test_in_a_browser_pictures_show_and_names_stay_text(leaky_records, tmp_path):
    records = leaky_records
    clips = evaluation.examine(predictor(NAMES), records, records.clips("test"))
    timed = timed_examination(records.index[0], [600, 90])
    expected = (
        (clips, {"near-duplicates", "attention"}, (390, 1280)),
        (timed, {"timelines"}, (390,)),
    )
    for examination, own, widths in expected:
        page = reporting.write_report(tmp_path / "report.html", HOSTILE, examination, records, TRAINING)
        for width in widths:
            seen = visit(page, tmp_path / "site", width)
            assert seen["pictures"] >= 16
            assert [seen[key] for key in ("broken", "scripts", "overflow")] == [0, 0, 0]
            assert seen["requests"] == seen["errors"] == []
            assert own <= seen["sections"].keys()
            for section in ("classes", "confusion", "features"):
                assert all(name in seen["sections"][section] for name in NAMES)
            assert HOSTILE in seen["sections"]["model"] and HOSTILE in seen["sections"]["curves"]


def test_the_browser_notices_a_bad_page(tmp_path):
    page = tmp_path / "bad.html"
    page.write_text('<img src=x onerror="missing()"><p style="width: 900px">wide</p>')
    seen = visit(page, tmp_path / "site", 390)
    assert seen["broken"] == seen["scripts"] == 1
    assert seen["overflow"] and seen["errors"] and "/x" in seen["requests"]


def test_mistakes_show_the_wrong_clips_and_the_network_runs_once(colour_records, tmp_path):
    model, shown = predictor(), []
    model.engine = lambda batch: shown.append(len(batch["frames"])) or red_blind(batch)
    metrics = zoo.evaluate(model, colour_records, "all", report=tmp_path / "r.html")
    assert sum(shown) == 24 and metrics["top1"] == pytest.approx(2 / 3)
    assert metrics["report"] == str(tmp_path / "r.html")
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    pictures = pictures_in(html, "mistakes")
    assert len(pictures) == 8 * 4 and {picture.shape for picture in pictures} == {(32, 48, 3)}
    np.testing.assert_allclose(np.mean(pictures, (0, 1, 2)), COLOURS["red"], atol=10)
    assert "{:.1%} to {:.1%}".format(*metrics["top1_interval"]) in html


def test_a_copy_of_a_clip_that_was_learnt_from_is_reported(leaky_records, news, tmp_path):
    records = leaky_records
    clips = records.clips("test")
    unrelated = evaluation.examine(predictor(NAMES), records, clips, learnt_from=frozenset())
    assert unrelated.metrics["near_duplicates"] == [] and not news.text
    metrics = zoo.evaluate(predictor(NAMES), records, report=tmp_path / "r.html")
    assert ["copy.mkv", "green/0.mp4"] in metrics["near_duplicates"] and "copy.mkv" in news.text
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert len(pictures_in(html, "near-duplicates")) == 8 * len(metrics["near_duplicates"])
    assert html.index('id="near-duplicates"') < html.index('id="headline"')


def test_commands_write_a_report_outside_the_version(colour_records, zoo_home, capsys):
    trained = zoo.train(colour_records, "toy-frozen", "m")
    capsys.readouterr()
    command.invoke(["m", str(colour_records.path), "--json"])
    metrics = json.loads(capsys.readouterr().out)
    reports = {str(path): path.read_text(encoding="utf-8") for path in (zoo_home / "reports").iterdir()}
    assert reports.keys() == {metrics["report"], trained.metrics["report"]}
    assert all("Learning curves" in html for html in reports.values())
    assert (
        "frozen network" in reports[trained.metrics["report"]] and "the logits" in reports[metrics["report"]]
    )
    output.print_scores("m", metrics, as_json=False)
    printed = capsys.readouterr().out
    assert metrics["report"] in printed and "{:.1%} to {:.1%}".format(*metrics["top1_interval"]) in printed
    assert "report" not in zoo.evaluate(trained.model, colour_records)


def test_only_an_earlier_report_is_replaced(colour_records, zoo_home, tmp_path):
    (tmp_path / "mine.html").write_text("<!doctype html>")
    (tmp_path / "folder.html").mkdir()
    for path, cause in (
        (tmp_path / "mine.html", "not a report"),
        (tmp_path / "folder.html", "not a report"),
        (tmp_path / "clip.mp4", "must end in .html"),
        (tmp_path / "mine.html" / "r.html", "Cannot write"),
        (zoo_home / "registry" / "m" / "1" / "r.html", "in the registry"),
    ):
        with pytest.raises(zoo.ZooError, match=cause):
            zoo.evaluate(Predictor(predictor().card, None), colour_records, report=path)
    assert (tmp_path / "mine.html").read_text() == "<!doctype html>"
    for split in ("train", "test"):
        zoo.evaluate(predictor(), colour_records, split, report=tmp_path / "new" / "r.html")
    assert "test videos" in (tmp_path / "new" / "r.html").read_text(encoding="utf-8")


def test_many_classes_and_long_videos_make_small_reports(colour_records, tmp_path):
    rng, clip = np.random.default_rng(0), colour_records.index[0]
    names, labels = tuple(f"class {n}" for n in range(400)), np.arange(8000) % 400
    logits = rng.normal(size=(8000, 400)) + 3 * np.eye(400)[labels]
    card = ModelCard("toy", names, {"frames": SPEC})
    metrics = {"split": "test", **full_scores(logits, labels.tolist(), names)}
    many = Examination(card, [clip] * 8000, metrics, ClipDetails(labels, card.probabilities(logits), logits))
    for examination in (many, timed_examination(clip, [4 * 3600 * 3] * 2, count=21)):
        page = reporting.write_report(tmp_path / "r.html", "large", examination, colour_records, None)
        assert page.stat().st_size < 500_000


def test_confusion_and_class_scores_match_counting(monkeypatch):
    truth, said = np.array([0, 0, 0, 1, 1, 2, 2, 2, 3]), np.array([0, 2, 2, 1, 1, 0, 2, 1, 3])
    verdicts = verdicts_of(ClipDetails(truth, np.eye(5)[said], np.zeros((9, 1))))
    whole = classes.confusion("abcde", verdicts)
    assert whole.names == list("abcd")
    assert whole.counts.tolist() == [[1, 0, 2, 0], [0, 2, 0, 0], [1, 1, 1, 0], [0, 0, 0, 1]]
    monkeypatch.setattr(classes, "MOST_IN_MATRIX", 2)
    part = classes.confusion("abcde", verdicts)
    assert (part.names, part.counts.tolist(), part.left_out) == (["a", "c"], [[1, 2, 0], [1, 1, 1]], 2)
    rows = classes.class_rows("abcde", verdicts, {"per_class": {"b": 1, "a": 1 / 3}})
    assert [(row.name, row.count, row.precision) for row in rows] == [("a", 3, 1 / 2), ("b", 2, 2 / 3)]


def test_timed_mistakes_and_spans_lie_where_they_happened(colour_records):
    first, second = colour_records.index[:2]
    truth = [np.array([0, 0, 0, 1]), np.array([1, 1, 1, 0, 2, 2, 0, 0])]
    said = [np.array([0, 0, 0, 2]), np.array([2, 2, 2, 0, 2, 2, 1, 0])]
    targets = [np.eye(3, dtype=bool)[each] for each in truth]
    targets[1][4, 1] = True  # either of two true classes is right
    targets[1][6] = False  # ambiguous
    details = TimedDetails(targets, [np.eye(3)[each] for each in said])
    examination = Examination(ModelCard("toy", ("none", "a", "b"), {}), [first, second], {}, details)
    verdicts = verdicts_of(details)
    found = mistakes.worst_mistakes(examination, verdicts)
    assert [(each.strip.clip, each.span, each.truth, each.said) for each in found] == [
        (second, (0, 0.75), "a", "b"),
        (first, (0.75, 1), "a", "b"),
    ]
    worst, best = timelines.timelines(examination, details, verdicts)
    assert (worst.video, worst.right, best.right) == (second.name, pytest.approx(4 / 7), 3 / 4)
    assert worst.lanes[1].spans == "M500 0H750V1000H500z" and worst.ambiguous == "M750 0H875V1000H750z"


def test_a_line_keeps_its_corners():
    path = plots.line_path(np.linspace(0, 1, 6), np.array([0, 0, 0, 1, 1, 1]))
    assert path == "M0 1000 400 1000 600 0 1000 0h0"


@pytest.mark.parametrize("shape", [(60, 200), (40, 2), (3, 50)])
def test_principal_components_match_a_whole_svd(shape):
    features = np.random.default_rng(0).normal(size=shape) / np.arange(1, shape[1] + 1) + 5
    left, sizes, _ = np.linalg.svd(features - features.mean(0), full_matrices=False)
    points, variance = projection.principal_components(features)
    np.testing.assert_allclose(abs(points), abs(left * sizes)[:, :2], atol=1e-5)
    assert variance == pytest.approx((sizes[:2] ** 2).sum() / (sizes**2).sum())


def test_the_interval_of_map_matches_a_plain_bootstrap(colour_records):
    examination = timed_examination(colour_records.index[0], [300] * 16)
    details, rng, means = examination.details, np.random.default_rng(1), []
    for _ in range(500):
        videos = rng.integers(16, size=16)
        drawn = (
            np.concatenate([each[n] for n in videos]) for each in (details.targets, details.probabilities)
        )
        means.append(np.mean(average_precisions(*drawn), where=np.arange(4) > 0, axis=1))
    found = map_intervals(examination.clips, details, examination.metrics)
    expected = np.quantile(means, [0.025, 0.975], axis=0).T
    np.testing.assert_allclose([found["map_interval"], found["mcap_interval"]], expected, atol=0.015)
    short = timed_examination(colour_records.index[0], [300])
    assert map_intervals(short.clips, short.details, short.metrics)["map_interval"] is None
