"""ROS parameters, declared from a `Settings` class. A nested class gives dotted names."""

import difflib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, Field
from pydantic.fields import FieldInfo
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import Rig, load_rig
from mmkp_ros.core.settings import Settings, unknown_name
from mmkp_ros.nodes import NODES, node_class

OWNED_BY_ROS = ("use_sim_time", "qos_overrides.", "start_type_description_service")


class RigParameters(Settings):
    rig: Path | None = Field(None, description="Rig file: the sensors' poses, the room and its zones.")

    def load_rig(self) -> Rig:
        return load_rig(self.rig)


class MountParameters(RigParameters):
    """With what may be said of the first radar without a rig file."""

    height: float | None = Field(None, ge=0, le=10, description="The first radar's height above the floor (m).")
    tilt: float | None = Field(None, ge=-90, le=90, description="The first radar's tilt, positive downward (degrees).")
    topic: str | None = Field(None, description="Another driver's PointCloud2 or RadarScan topic, for the first radar.")

    def load_rig(self) -> Rig:
        return load_rig(self.rig, height=self.height, tilt=self.tilt, topic=self.topic)


def leaves(settings: BaseModel, prefix: str = "") -> Iterator[tuple[str, Any, FieldInfo]]:
    """Each parameter's name, its value as ROS holds it, and its field."""
    values = settings.model_dump(mode="json")
    for name, field in type(settings).model_fields.items():
        if isinstance(group := getattr(settings, name), BaseModel):
            yield from leaves(group, f"{prefix}{name}.")
        else:
            yield prefix + name, values[name], field


def parameter_names(kind: str) -> list[str]:
    return [name for name, _, _ in leaves(node_class(kind).Parameters())]


def refuse_misspelt(name: str, known: list[str], node: str) -> None:
    """A robot may set a parameter on all its nodes, so an unknown one is an error only if it is nearly one of ours."""
    in_group = "." in name and any(other.startswith(name.partition(".")[0] + ".") for other in known)
    near = in_group or difflib.get_close_matches(name, known, cutoff=0.8)
    if near and not any(name in parameter_names(kind) for kind in NODES):
        raise MmkpError(f"{node}: {unknown_name('parameter', name, known)}")


def describe(field: FieldInfo, live: bool) -> ParameterDescriptor:
    # Dynamic typing lets a parameter stay unset, and lets a user write 2 for 2.0. The schema checks the type.
    descriptor = ParameterDescriptor(description=field.description or "", read_only=not live, dynamic_typing=True)
    low, high = _bound(field, "ge", "gt"), _bound(field, "le", "lt")
    if low is None and high is None:
        return descriptor
    if int in (field.annotation, *get_args(field.annotation)):
        low, high = -sys.maxsize if low is None else low, sys.maxsize if high is None else high
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
    else:
        low, high = -sys.float_info.max if low is None else low, sys.float_info.max if high is None else high
        descriptor.floating_point_range = [FloatingPointRange(from_value=float(low), to_value=float(high))]
    return descriptor


def _bound(field: FieldInfo, *kinds: str) -> Any:
    return next((getattr(rule, kind) for rule in field.metadata for kind in kinds if hasattr(rule, kind)), None)
