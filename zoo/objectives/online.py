"""Online detection: a cross-entropy for each chunk, and two losses on the streams' states.

After Zhu Jiatong, Qing Laiyun and Huang Qingming.
"""

from typing import Any

import keras
from keras import ops

from zoo.card import STATE
from zoo.errors import ZooError
from zoo.layers import FusedAdam, replicas
from zoo.losses import FlowStability, TemporalSimilarity
from zoo.metrics import MeanAveragePrecision
from zoo.models.action_model import ActionModel
from zoo.models.recipe import Detection
from zoo.objectives.scaffolded import Scaffolded, pick


class OnlineModel(Scaffolded):
    """A timed model. Given a dict of features in place of pixels, it skips its extractors.

    It returns each chunk's logits. In training on features, it returns a dict that has the states too.
    """

    @property
    def detection(self) -> Detection:
        return self.blueprint.recipe.detection

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        if not (self.card.inputs or isinstance(inputs, dict)):
            inputs = dict(zip(self.card.features, keras.tree.flatten(inputs), strict=True))
        if not (isinstance(inputs, dict) and self.card.features.keys() <= inputs.keys()):
            return super().call(inputs, training, mask)
        features = {name: ops.convert_to_tensor(inputs[name], "float32") for name in self.card.features}
        state = ops.zeros((ops.shape(next(iter(features.values())))[0], self.card.state))
        outputs = self.step({**features, STATE: state}, training)
        return {**outputs, **features} if training else outputs["logits"]

    def step(self, inputs: dict[str, Any], training: bool | None = False) -> dict[str, Any]:
        """From some chunks' features and the `state` before them, to their `logits` and the `state` after."""
        assert self.blueprint.step
        return self.blueprint.step(inputs, training=training)

    def terms(self, outputs: Any, targets: Any, weights: Any) -> dict[str, Any]:
        """The total `loss`, with each unweighted term and the size of the states beside it."""
        rules = self.detection
        streams = [name.removesuffix("_features") for name in self.card.features]
        judged = (
            [len(streams) * outputs[f"{s}_logits"] for s in streams] if rules.apart else [outputs["logits"]]
        )
        counted = slice(-1 if rules.last_step else None, None)
        entropies = [cross_entropy(x[:, counted], targets[:, counted], weights[:, counted]) for x in judged]
        states = {stream: outputs[f"{stream}_states"] for stream in streams}
        terms = {"labels": sum(entropies) / len(entropies)}
        whole = replicas.count()  # Keras divides a loss by this, but these rows are every replica's
        if "flow" in states:
            terms["stability"] = whole * FlowStability()(outputs["flow_features"], states["flow"], weights)
        if len(states) == 2:
            similarity = TemporalSimilarity(compare_steps=rules.compare_steps)
            terms["similarity"] = whole * similarity(states["rgb"], states["flow"], weights)
        total = sum(getattr(rules, name, 1) * term for name, term in terms.items())
        # Both extra terms fall if the states merely shrink, which this would show.
        size = ops.sqrt(ops.mean(ops.square(ops.stop_gradient(ops.stack(list(states.values()))))))
        return {"loss": total, **terms, "state_size": size}

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        logits = pick(y_pred, "logits")
        if len(y.shape) < len(logits.shape):
            y = ops.one_hot(y, logits.shape[-1])
        weights = ops.ones_like(logits[..., 0])
        if sample_weight is not None:
            weights *= ops.reshape(ops.cast(sample_weight, weights.dtype), (ops.shape(logits)[0], -1))
        if isinstance(y_pred, dict):
            loss = self.terms(*replicas.gather((y_pred, y, weights)))["loss"]
            return (loss + sum(self.losses)) / replicas.count()
        if training:
            raise ZooError("A timed model learns from features. Fit it on zoo.dataset(..., model).")
        return cross_entropy(*replicas.gather((logits, y, weights))) / replicas.count()

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        return super().compute_metrics(x, y, pick(y_pred, "logits"), sample_weight)

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        """Keras builds on the mean of the replicas' first shares, but a whole video goes to one of them."""
        if iterator is not None and self.distribute_strategy.num_replicas_in_sync > 1:
            *_, batches = next(iter(iterator))
            iterator, data_batch = None, self.distribute_strategy.experimental_local_results(next(batches))[0]
        super()._maybe_symbolic_build(iterator=iterator, data_batch=data_batch)


def online(built: ActionModel) -> OnlineModel:
    model = OnlineModel.around(built, built.output)
    model.input_spec = None  # it takes features too
    precision = MeanAveragePrecision(len(model.card.classes), background=0, from_logits=True, name="map")
    model.compile(optimizer=FusedAdam(weight_decay=0.05), weighted_metrics=[precision])
    return model


def cross_entropy(logits: Any, targets: Any, weights: Any) -> Any:
    """The weighted mean over chunks. Actions that overlap share their chunk's probability."""
    targets = ops.cast(targets, logits.dtype)
    shares = ops.divide_no_nan(targets, ops.sum(targets, -1, keepdims=True))
    losses = -ops.sum(shares * ops.log_softmax(logits), -1)
    return ops.divide_no_nan(ops.sum(weights * losses), ops.sum(weights))
