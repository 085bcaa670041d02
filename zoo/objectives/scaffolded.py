"""What models that hold more than their network, for the sake of training, have in common."""

from typing import Any, Self

from zoo.models.action_model import ActionModel


class Scaffolded(ActionModel):
    @classmethod
    def around(cls, plain: ActionModel, outputs: Any) -> Self:
        """A model with the layers and the card of `plain`."""
        model = cls(plain.input, outputs, name=plain.name)
        model.blueprint, model.card, model.precision = plain.blueprint, plain.card, plain.precision
        model.learnt_from = plain.learnt_from
        return model

    def save(self, *arguments: Any, **options: Any) -> Any:
        """Save the plain network."""
        return self.blueprint.network.save(*arguments, **options)


def pick(values: Any, key: str) -> Any:
    return values[key] if isinstance(values, dict) else values
