"""One network a file. Each has `RECIPES`: its presets by name, of which the first is the default."""

import importlib
import pkgutil

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.settings import unknown_name
from mmkp_ros.training.recipe import Recipe


def network_names() -> list[str]:
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]


def find_recipe(network: str, preset: str | None = None) -> Recipe:
    if network not in network_names():
        raise MmkpError(unknown_name("network", network, network_names()))
    recipes = importlib.import_module(f"{__name__}.{network.replace('-', '_')}").RECIPES
    if preset and preset not in recipes:
        raise MmkpError(f"{network}: {unknown_name('preset', preset, list(recipes))}")
    return recipes[preset or next(iter(recipes))]
