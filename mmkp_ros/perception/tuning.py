"""What a parameter file says of the fusion, pose and monitor nodes, for a replay without ROS."""

import difflib
from pathlib import Path
from typing import Any

from mmkp_ros.core.parameters import nested, read_parameters
from mmkp_ros.core.settings import validated
from mmkp_ros.perception.pipeline import PipelineSettings

NODES = ("fusion", "pose", "monitor")


class Tuning(PipelineSettings):
    height: float | None = None
    tilt: float | None = None
    model: str | None = None


def load_tuning(path: Path | None, **options: Any) -> Tuning:
    """`options` that are not None outrank the file."""
    given = nested(read_parameters(path, NODES)) if path else {}
    # The nodes have other parameters too. One that nearly matches ours is kept, to be refused as misspelt.
    ours = {key: value for key, value in given.items() if difflib.get_close_matches(key, Tuning.model_fields, 1, 0.8)}
    return validated(Tuning, ours | {key: value for key, value in options.items() if value is not None}, path or "")
