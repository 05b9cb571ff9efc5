"""A network with the recipe that trains it, from nothing or from a model."""

from dataclasses import dataclass, replace
from pathlib import Path

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.perception.card import read_card
from mmkp_ros.perception.model import model_folder
from mmkp_ros.training.networks import find_recipe
from mmkp_ros.training.recipe import Recipe

FINE_TUNING_RATE = 0.3  # of the recipe's learning rate


@dataclass(frozen=True)
class Method:
    name: str  # of its row in a table
    network: str
    preset: str | None
    recipe: Recipe

    @staticmethod
    def named(text: str) -> "Method":
        """From NETWORK or NETWORK:PRESET."""
        network, _, preset = text.lower().partition(":")
        return Method(text.lower(), network, preset or None, find_recipe(network, preset or None))

    @staticmethod
    def chosen(network: str | None, preset: str | None, base: Path | None) -> "Method":
        """To fine-tune `base`, or else to train `network`, which is by default that of the default model."""
        card = read_card(base or model_folder(None))
        if not base:
            return Method.named(f"{network or card.network}:{preset or ''}")
        if network not in (None, card.network):
            raise MmkpError(f"{base}: is a {card.network}, so it cannot start a {network}")
        method = Method.named(f"{card.network}:{preset or card.training.get('preset') or ''}")
        method = replace(method, recipe=replace(method.recipe, inputs=card.inputs))
        return method.scheduled(learning_rate=method.recipe.schedule.learning_rate * FINE_TUNING_RATE)

    def scheduled(self, **changes: float | None) -> "Method":
        """With those entries of its schedule changed that are given."""
        schedule = replace(self.recipe.schedule, **{key: value for key, value in changes.items() if value})  # type: ignore[arg-type]
        return replace(self, recipe=replace(self.recipe, schedule=schedule))
