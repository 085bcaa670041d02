"""Runs a recipe's stages in order, refits, and picks up where an identical run was cut off."""

import contextlib
import dataclasses
import datetime
import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from zoo import storage
from zoo.card import EventRule
from zoo.errors import ZooError
from zoo.features.extraction import CentreFeatures, Features
from zoo.models.action_model import ActionModel
from zoo.models.recipe import Probe, Stage
from zoo.objectives.soft_transfer import TaughtModel
from zoo.progress import log
from zoo.records.manifest import Records, StoredClip
from zoo.training.calibration import calibrate
from zoo.training.checkpoint import Arrays, Checkpoint
from zoo.training.clip_course import ClipCourse
from zoo.training.course import Course
from zoo.training.descent import Descent
from zoo.training.folds import part_of
from zoo.training.job import Job, Outcome
from zoo.training.lessons import feed_for
from zoo.training.probe import run_probe
from zoo.training.team import Team
from zoo.training.timed_course import TimedCourse
from zoo.training.views_course import ViewsCourse

_COURSES: dict[str, Callable[[Stage, Job], Course]] = {
    "clips": ClipCourse,
    "chunks": TimedCourse,
    "views": ViewsCourse,
}


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise ZooError(f"seed is {seed}, but it must be from 0 to {2**32 - 1}.")


class Run:
    """One training of one model. Its checkpoint is named by all that the result depends on."""

    def __init__(
        self,
        model: ActionModel,
        records: Records,
        stages: Sequence[Probe | Stage],
        *,
        name: str,
        seed: int,
        refit: bool,
        team: Team,
        teacher: Features | None = None,
        unlabelled: Sequence[StoredClip] = (),
        guesses: dict[StoredClip, np.ndarray] | None = None,
    ) -> None:
        """With `guesses`, their clips are trained on as unlabelled, and none of the records' others."""
        self.model, self.records, self.stages, self.seed = model, records, stages, seed
        self.team = team
        self.train, self.validation = (
            ([], []) if guesses else (records.require("train"), records.clips("validation"))
        )
        self._teacher, self._guesses = teacher, guesses or {}
        self.unlabelled = unlabelled = [*unlabelled, *self._guesses]
        self.passes = 2 if refit and (self.validation or records.timed) else 1
        self.outcomes: list[Outcome] = []
        self._variables = list(
            {id(each): each for layer in model.layers for each in layer.variables}.values()
        )
        self._start = self._values()
        self._frozen = [layer for layer in model.layers if not layer.trainable]
        self._features: dict[str, CentreFeatures] = {}
        weights = hashlib.sha256()
        for value in self._start:
            weights.update(value.tobytes())
        key = storage.fingerprint(
            *(records.manifest["fingerprint"], model.card.to_json(), model.precision, weights.hexdigest()),
            *([dataclasses.asdict(stage) for stage in stages], seed, refit),
            [clip.digest for clip in unlabelled],
            (teacher.key, model.lesson.teaching) if teacher else None,
        )
        self._checkpoint = Checkpoint(storage.cache("runs") / f"{name}-{key}" / "run.safetensors", team)
        # Paths and the last bits of weights may differ between machines, so this has neither.
        self._agreed = {
            "data": [(clip.source, clip.labels) for clip in (*self.train, *self.validation, *unlabelled)],
            "model": (model.card.to_json(), model.lesson.teaching if teacher else None),
            "recipe": ([dataclasses.asdict(stage) for stage in stages], refit),
            "seed": seed,
        }
        self.logs = storage.home() / "logs" / name / datetime.datetime.now().strftime("%Y%m%d-%H%M%S")

    @contextlib.contextmanager
    def finished(self) -> Iterator[None]:
        """Train. The checkpoint is kept until the block, which saves the model, succeeds."""
        folder, team = self._checkpoint.path.parent, self.team
        team.require_same(**self._agreed)
        with storage.exclusive(folder) if team.is_chief else contextlib.nullcontext():
            log.info(f"Training {self.model.card.architecture} on {team.describe(self.model.precision)}.")
            self._run_stages()
            yield
            if team.is_chief:
                storage.remove(folder)

    def describe(self) -> dict[str, Any]:
        """How the model was trained, for its version."""
        description = {
            "seed": self.seed,
            "precision": self.model.precision,
            "refit": self.passes > 1,
            "recipe": [dataclasses.asdict(stage) for stage in self.stages],
            "stages": [outcome.to_json() for outcome in self.outcomes],
        }
        if isinstance(self.model, TaughtModel):
            lesson = self.model.lesson
            description |= {"teacher": str(lesson.teacher), "teaching": dataclasses.asdict(lesson.teaching)}
        return description

    def epochs(self) -> int:
        """The epochs of descent that ran before any refit, or else the steps of the probe."""
        ran = list(zip(self.stages, self.outcomes, strict=False))
        return sum(outcome.epochs for stage, outcome in ran if isinstance(stage, Stage)) or ran[-1][1].epochs

    def findings(self) -> dict[str, Any]:
        return {name: value for outcome in self.outcomes for name, value in outcome.findings.items()}

    def validation_scores(self) -> dict[str, float]:
        """The last stage's, from before any refit."""
        return self.outcomes[len(self.stages) - 1].best

    def features(self, tap: str) -> CentreFeatures:
        """A tap's features under the present weights."""
        if tap not in self._features:
            self._features[tap] = CentreFeatures(self.model, tap)
        return self._features[tap]

    def _take_chiefs_weights(self) -> None:
        if self.team.workers > 1:
            self._assign(self.team.chiefs_arrays(self._values()))

    def _run_stages(self) -> None:
        if self.team.workers > 1:
            self._take_chiefs_weights()
            self._start = self._values()
        resume = saved = self._checkpoint.load()
        if saved:
            self.outcomes = [Outcome(**outcome) for outcome in saved[0]["outcomes"]]
            resume = (saved[0]["stage"], saved[1])
            log.info(f"Resuming from step {resume[0]['step']} of stage {len(self.outcomes) + 1}.")
        for number, stage in enumerate(list(self.stages) * self.passes):
            if number == len(self.stages):
                log.info("Refitting on the training and validation clips, with the chosen settings.")
                self._assign(self._start)
                self._features.clear()
            for layer in self._frozen:
                layer.trainable = isinstance(stage, Stage) and stage.unfreeze
            if number < len(self.outcomes):
                continue
            if resume:
                self._assign(resume[1]["model"])
            self.outcomes.append(self._run_stage(stage, number, resume))
            self._take_chiefs_weights()
            resume = None
            if number == len(self.stages) - 1:  # a refit would have seen the validation data
                last = self.outcomes[-1]
                last.events, last.calibration = self.team.from_chief(self._calibrate)
        last = self.outcomes[len(self.stages) - 1]
        self.model.card = dataclasses.replace(
            self.model.card, events=EventRule(**last.events), **last.calibration
        )

    def _calibrate(self) -> tuple[dict[str, Any], dict[str, Any]]:
        card = calibrate(self.model, self.train, self.validation, self.features, self.outcomes[-1].held_out)
        calibration = {"temperature": card.temperature, "unsure_below": card.unsure_below}
        return dataclasses.asdict(card.events), calibration

    def _open_logs(self, name: str) -> tf.summary.SummaryWriter:
        if not self.team.is_chief:
            return tf.summary.create_noop_writer()
        with storage.writing(self.logs):
            self.logs.mkdir(parents=True, exist_ok=True)
        return tf.summary.create_file_writer(str(self.logs / name))

    def _run_stage(
        self, stage: Probe | Stage, number: int, resume: tuple[dict[str, Any], Arrays] | None
    ) -> Outcome:
        refitting = number >= len(self.stages)
        with self.team.together():
            writer = self._open_logs(stage.name + "-refit" * refitting)

        def log_epoch(epoch: int, scores: dict[str, float]) -> None:
            with writer.as_default(step=epoch):
                for name, score in scores.items():
                    tf.summary.scalar(name, score)

        train = part_of(self.train + self.validation if refitting else self.train, stage.part)
        place = number % len(self.stages)
        earlier = list(zip(self.stages[:place], self.outcomes[number - place :], strict=True))
        job = Job(
            self.model,
            train=train,
            validation=[] if refitting else self.validation,
            seed=self.seed,
            features=self.features,
            feed=lambda augment: feed_for(self.model, train, augment, self.unlabelled, self._teacher),
            save=self._save,
            log_epoch=log_epoch,
            earlier=earlier,
            unlabelled=self.unlabelled,
            guesses=self._guesses,
            repeat=self.outcomes[number - len(self.stages)].chosen if refitting else {},
            resume=resume,
            team=self.team,
        )
        with contextlib.closing(writer):
            if isinstance(stage, Probe):
                return Outcome(**self.team.from_chief(lambda: vars(run_probe(stage, job))))
            has_classifier = any(
                isinstance(each, Probe) or ("labels" in each.losses and stage.logits in (None, each.logits))
                for each, _ in earlier
            )
            with self.team.together():
                course = _COURSES[stage.objective](stage, job)
            outcome = Descent(stage, job, course).run(keep_start=has_classifier)
        if not stage.cached_taps:  # the layers before the taps may have changed
            self._features.clear()
        return outcome

    def _save(self, state: dict[str, Any], arrays: Callable[[], Arrays]) -> None:
        outcomes = [outcome.to_json() for outcome in self.outcomes]
        self._checkpoint.save(
            {"outcomes": outcomes, "stage": state}, lambda: {"model": self._values(), **arrays()}
        )

    def _values(self) -> list[Any]:
        """The weights, and the state of dropout's random numbers."""
        return [variable.numpy() for variable in self._variables]

    def _assign(self, values: list[Any]) -> None:
        for variable, value in zip(self._variables, values, strict=True):
            variable.assign(value)
