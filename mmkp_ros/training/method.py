"""A network with the recipe that trains it, from nothing or from a model."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.perception.card import read_card
from mmkp_ros.perception.model import model_folder
from mmkp_ros.training.networks import find_recipe
from mmkp_ros.training.recipe import Recipe

FINE_TUNING_RATE = 0.3  # of the recipe's learning rate
FINE_TUNING_EPOCHS = 100
REHEARSAL_SHARE = 0.45  # of the training frames, however many are simulated


@dataclass(frozen=True)
class Method:
    name: str  # of its row in a table
    network: str
    preset: str | None
    recipe: Recipe
    source_sha256: str | None = None  # of the user's own file

    @staticmethod
    def named(text: str, preset: str | None = None) -> "Method":
        """From what the user typed: NETWORK or FILE.py, with or without :PRESET."""
        network, _, own_preset = text.partition(":")
        file, preset = Path(network) if network.endswith(".py") else None, own_preset.lower() or preset
        network = file.stem if file else network.lower()
        name, recipe = ":".join(filter(None, (network, preset))), find_recipe(file or network, preset)
        return Method(name, network, preset, recipe, hashlib.sha256(file.read_bytes()).hexdigest() if file else None)

    @staticmethod
    def chosen(network: str | None, preset: str | None, base: Path | None) -> "Method":
        """To fine-tune `base`, or else to train `network`, which is by default that of the default model."""
        card = read_card(base or model_folder(None))
        if not base:
            return Method.named(network or card.network, preset)
        preset = preset or card.training.get("preset")
        own = Method.named(network, preset) if network else None
        method = own or Method(card.network, card.network, preset, find_recipe(card.network, preset))
        if method.network != card.network:
            raise MmkpError(f"{base}: is a {card.network}, so it cannot start a {method.network}")
        rate = method.recipe.schedule.learning_rate * FINE_TUNING_RATE
        method = replace(
            method, recipe=replace(method.recipe, inputs=card.inputs, simulated_share=(REHEARSAL_SHARE,) * 2)
        )
        return method.scheduled(learning_rate=rate, epochs=FINE_TUNING_EPOCHS)

    def scheduled(self, **changes: Any) -> "Method":
        """With those entries of its schedule changed that are given."""
        schedule = replace(self.recipe.schedule, **{key: value for key, value in changes.items() if value})
        return replace(self, recipe=replace(self.recipe, schedule=schedule))
