"""What one `zoo.train` was asked for, and the run that this makes of each candidate."""

from dataclasses import dataclass, field
from typing import Any

import keras

from zoo import storage
from zoo.models import catalogue
from zoo.models.action_model import ActionModel
from zoo.models.defaults import Candidate
from zoo.objectives.building import build
from zoo.objectives.soft_transfer import TaughtModel
from zoo.records.conversion import Conversion
from zoo.records.manifest import Records
from zoo.records.sources import as_records
from zoo.records.unlabelled import unlabelled_clips
from zoo.training import choosing
from zoo.training.lessons import teacher_features
from zoo.training.matching import check_data, match_records, require_teacher
from zoo.training.runner import Run
from zoo.training.settings import plan_stages, taught_stages
from zoo.training.team import Team


@dataclass
class Assignment:
    """The arguments of `zoo.train`, with its options sorted.

    Attributes:
        flow_chosen: the user said which flow to store, so the model has no say.
        settings, options: changes to the recipe, and the options of `zoo.build`.
    """

    source: Records | Conversion
    flow_chosen: bool
    name: str
    weights: storage.PathLike | None
    teacher: storage.PathLike | None
    unlabelled: storage.PathLike | None
    finetune: bool
    refit: bool
    seed: int
    precision: str
    settings: dict[str, Any]
    options: dict[str, Any]
    _records: Records | None = field(default=None, init=False)

    def candidates(self, model: str | None) -> list[Candidate]:
        plain = not (self.teacher or self.unlabelled or self.finetune or self.settings.keys() - {"epochs"})
        given = self.options | ({"teacher": self.teacher} if self.teacher else {})
        return choosing.candidates(model, self.source.timed, self.weights, given, plain)

    def prepare(self, candidate: Candidate, team: Team) -> Run:
        # The model comes before the conversion, so that a wrong option or absent weights fail at once.
        network, source = self._build(candidate), self.source
        if isinstance(source, Conversion) and not self.flow_chosen:
            source = source.with_flow(network.card.flow)
        check_data(network.card, source)
        stages, features = plan_stages(network.blueprint.recipe, self.finetune, self.settings), None
        if not any(getattr(stage, "objective", None) == "views" for stage in stages):
            require_teacher(network, self.unlabelled)
        if isinstance(network, TaughtModel):
            stages, features = taught_stages(stages, network.lesson.teaching), teacher_features(network)
        if self._records is None or self._records.flow != source.flow:
            self._records = as_records(source)
        match_records(network, self._records)
        return Run(
            network,
            self._records,
            stages,
            name=self.name,
            seed=self.seed,
            refit=self.refit,
            team=team,
            teacher=features,
            unlabelled=unlabelled_clips(self.unlabelled, self._records) if self.unlabelled else [],
        )

    def _build(self, candidate: Candidate) -> ActionModel:
        options = self.options | candidate.options
        if self.source.features and "features" in catalogue.default_options(candidate.model):
            options = {"features": self.source.features, **options}
        keras.utils.set_random_seed(self.seed)
        return build(
            candidate.model,
            self.source.classes,
            self.weights,
            teacher=self.teacher,
            precision=self.precision,
            **options,
        )
