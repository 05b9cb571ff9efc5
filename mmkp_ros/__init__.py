"""Human pose from millimetre-wave radar, for ROS 2."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

# The generated `mmkp_ros.msg` is installed apart from the source tree.
__path__ = pkgutil.extend_path(__path__, __name__)
__version__ = "0.2.0"
__all__ = ["Pipeline", "__version__", "load_model", "load_rig", "read_clouds"]

if TYPE_CHECKING:
    from mmkp_ros.core.rig import load_rig
    from mmkp_ros.datasets.sources import read_clouds
    from mmkp_ros.perception.model import load_model
    from mmkp_ros.perception.pipeline import Pipeline

_MODULES = {
    "Pipeline": "perception.pipeline",
    "load_model": "perception.model",
    "load_rig": "core.rig",
    "read_clouds": "datasets.sources",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, which keeps `mmkp --help` quick."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
