"""Which nodes a rig needs, and with what parameters. Both the launch file and `mmkp run` start this plan."""

import itertools
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field
from rclpy.exceptions import NameValidationException
from rclpy.validate_topic_name import validate_topic_name

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.resources import share_dir
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.settings import unknown_name, validated
from mmkp_ros.nodes.support.catalog import NODES, node_class
from mmkp_ros.nodes.support.parameter_file import ParameterFile
from mmkp_ros.nodes.support.parameters import MountParameters, nested
from mmkp_ros.nodes.support.topics import points_topic

_ALWAYS = ("frames", "fusion", "pose", "monitor", "markers", "humans")
_FIRST_RADAR_ONLY = ("port", "cli_port", "cfg", "replay", "loop", "save")


class Arguments(MountParameters):
    """Each reaches every node that has a parameter of its name."""

    port: str | None = Field(None, description="The first radar's data port; by default the one TI board attached.")
    cli_port: str | None = Field(None, description="Its command port.")
    cfg: Path | None = Field(None, description="Chirp file to start it with. Without one the node only listens.")
    rate: float | None = Field(None, description="Radar frames a second, where no .cfg says.")
    replay: Path | None = Field(None, description="A capture of raw bytes to play in place of the first radar.")
    loop: bool | None = Field(None, description="Play the capture again and again.")
    save: Path | None = Field(None, description="A new file for the first radar's raw bytes.")
    model: str | None = Field(None, description="A shipped model's name, or a model's folder.")
    params: Path | None = Field(None, description="Parameter file; by default the package's config/params.yaml.")
    namespace: str = Field("", description="Namespace of the nodes and topics, and prefix of the frame ids.")
    private: bool = Field(False, description="Keep the topics on this computer.")
    use_sim_time: bool | None = Field(None, description="Take the time from /clock.")
    nodes: str | None = Field(None, description="Start only these nodes, such as radar or fusion,pose.")
    stereo: bool = Field(False, description="Also find skeletons with a stereo camera. `left` implies it.")
    left: str | None = Field(None, description="Left camera: a device or video. Alone, a side-by-side one.")
    right: str | None = Field(None, description="Right camera.")
    calibration: Path | None = Field(None, description="The cameras' calibration; by default the rig file's.")
    detector: str | None = Field(None, description="MoveNet: a .tflite file, or lightning.")
    record: bool | Path = Field(False, union_mode="left_to_right", description="Record a bag: true, or its name.")
    record_images: bool = Field(False, description="Also record the camera images.")
    view: bool = Field(False, description="Show the room in a browser on this computer.")


@dataclass(frozen=True)
class Planned:
    kind: str
    name: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    rig: Rig
    namespace: str  # without slashes at its ends
    nodes: list[Planned]  # radars first, so that their ports are open by the time that any output topic appears


def make_plan(arguments: Arguments, can_pair: bool, outer_namespace: str = "") -> Plan:
    """`can_pair` says whether message_filters is installed, which the sync node needs."""
    rig = arguments.load_rig()
    namespace = f"{outer_namespace.strip('/')}/{arguments.namespace.strip('/')}".strip("/")
    _check_names(rig, namespace)
    path = arguments.params or share_dir() / "config" / "params.yaml"
    file = ParameterFile(path, [*NODES, *(radar.name for radar in rig.radars)], namespace)
    wanted = _chosen(_needed(arguments, rig, can_pair), arguments.nodes)
    # The recorder comes last, so that no empty bag is left if another node refuses to start.
    wanted |= {kind: kind for kind, asked in (("viewer", arguments.view), ("recorder", arguments.record)) if asked}
    file.check_shared(list(wanted.values()), list(NODES))
    nodes = []
    for name, kind in wanted.items():
        parameters = file.parameters(kind, name) | _from_arguments(arguments, rig, kind, name)
        own = {key: value for key, value in parameters.items() if key != "use_sim_time"}
        validated(node_class(kind).Parameters, nested(own), name)
        nodes.append(Planned(kind, name, parameters))
    return Plan(rig, namespace, nodes)


def free_name(path: Path) -> Path:
    """`path`, or the first of path-2, path-3, ... that does not exist."""
    others = (path.with_name(f"{path.stem}-{number}{path.suffix}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], others) if not name.exists())


def _needed(arguments: Arguments, rig: Rig, can_pair: bool) -> dict[str, str]:
    """Each node's name and kind."""
    stereo = arguments.stereo or arguments.left is not None
    if arguments.record_images and not (arguments.record and stereo):
        raise MmkpError("images are recorded only together with a bag and a stereo camera; ask for both")
    if rig.radars[0].topic and (arguments.port or arguments.replay):
        raise MmkpError(f"{rig.radars[0].topic}: give either this topic or a port or replay, not both")
    kinds = (*_ALWAYS, *(kind for kind, wanted in (("sync", stereo and can_pair), ("stereo", stereo)) if wanted))
    return {radar.name: "radar" for radar in rig.radars if not radar.topic} | {kind: kind for kind in kinds}


def _chosen(needed: dict[str, str], only: str | None) -> dict[str, str]:
    if not only:
        return needed
    offered = needed | {kind: kind for kind in ("camera", "stereo", "sync", "viewer")}
    asked = only.replace(",", " ").split()
    for name in asked:
        if name not in offered and name not in offered.values():
            raise MmkpError(unknown_name("node", name, list(offered)))
    return {name: kind for name, kind in offered.items() if name in asked or kind in asked}


def _from_arguments(arguments: Arguments, rig: Rig, kind: str, name: str) -> dict[str, Any]:
    given = arguments.model_dump(mode="json", exclude_none=True)
    if kind == "radar":
        given["radar"] = name
        if name != rig.radars[0].name:
            given = {key: value for key, value in given.items() if key not in _FIRST_RADAR_ONLY}
    else:
        given.pop("rate", None)  # the cameras have a rate of their own
    if kind == "recorder":
        given |= {"bag": str(_new_bag(arguments.record)), "images": arguments.record_images}
    if arguments.record_images:
        given |= {"publish_images": True}
    accepted = (*node_class(kind).Parameters.model_fields, "use_sim_time")
    return {key: value for key, value in given.items() if key in accepted}


def _new_bag(record: bool | Path) -> Path:
    if not isinstance(record, Path):
        return free_name(Path(time.strftime("mmkp-%Y%m%d-%H%M%S")))
    if record.exists():
        raise MmkpError(f"{record}: already exists; record under another name")
    return record


def _check_names(rig: Rig, namespace: str) -> None:
    for radar in rig.radars:
        if radar.name != "radar" and radar.name in NODES:
            raise MmkpError(f"'{radar.name}' is the name of another node; call the radar something else")
    for name in filter(None, (namespace, *map(points_topic, rig.radars))):
        try:
            validate_topic_name(name)
        except NameValidationException:
            raise MmkpError(f"{name}: not a ROS name; use letters, digits, _ and /, with a letter first") from None
