"""One network a file. Each has `RECIPES`: its presets by name, of which the first is the default."""

import importlib
import pkgutil
import runpy
from pathlib import Path

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.settings import unknown_name
from mmkp_ros.training.recipe import Recipe


def network_names() -> list[str]:
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]


def find_recipe(network: str | Path, preset: str | None = None) -> Recipe:
    """A path is the user's own file of that form, and is run. Never pass one that a model's card names."""
    if isinstance(network, Path):
        recipes = runpy.run_path(str(network)).get("RECIPES")
        if not isinstance(recipes, dict) or not recipes or not all(isinstance(r, Recipe) for r in recipes.values()):
            raise MmkpError(f"{network}: needs RECIPES, a dict from each preset's name to its Recipe")
    elif network in network_names():
        recipes = importlib.import_module(f"{__name__}.{network.replace('-', '_')}").RECIPES
    else:
        raise MmkpError(f"{unknown_name('network', network, network_names())} (for your own, give --model FILE.py)")
    if preset and preset not in recipes:
        raise MmkpError(f"{network}: {unknown_name('preset', preset, list(recipes))}")
    return recipes[preset or next(iter(recipes))]
