"""One input encoder a file, found by its name in a model's card.

Each has `encode(points, context) -> tuple of arrays`. It takes the arrays of `features.View` with any leading
axes, so the same function serves one live frame and a training batch.
"""

import importlib
import pkgutil
from collections.abc import Callable

from mmkp_ros.core.arrays import Array

Encoder = Callable[[Array, Array], tuple[Array, ...]]


def encoder_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def find_encoder(name: str) -> Encoder:
    return importlib.import_module(f"{__name__}.{name}").encode
