"""Which nodes a rig needs, and with what parameters. The launch file gives each a process; `run` gives them one."""

import difflib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import Field
from rclpy.exceptions import NameValidationException
from rclpy.validate_topic_name import validate_topic_name

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.parameters import read_sections
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.settings import unknown_name
from mmkp_ros.nodes import NODES, node_class
from mmkp_ros.nodes.support.network import dds_environment, reach
from mmkp_ros.nodes.support.parameters import OWNED_BY_ROS, MountParameters, parameter_names
from mmkp_ros.nodes.support.process import Process, stop_requests

_ALWAYS = ("frames", "fusion", "pose", "monitor", "markers", "humans")
_FIRST_RADAR_ONLY = {"port", "cli_port", "cfg", "replay", "loop", "save"}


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
    stature: float | None = Field(None, description="The people's height (m); by default estimated.")
    params: Path | None = Field(None, description="ROS parameter file, such as a copy of config/params.yaml.")
    namespace: str = Field("", description="Namespace of the nodes and topics, and prefix of the frame ids.")
    private: bool = Field(True, description="Keep the topics on this computer. False opens them to the network.")
    use_sim_time: bool | None = Field(None, description="Take the time from /clock.")
    nodes: str | None = Field(None, description="Start only these nodes, such as radar or fusion,pose.")
    stereo: bool = Field(False, description="Also find skeletons with a stereo camera. `left` implies it.")
    left: str | None = Field(None, description="Left camera: a device or video. Alone, a side-by-side one.")
    right: str | None = Field(None, description="Right camera.")
    calibration: Path | None = Field(None, description="The cameras' calibration; by default the rig file's.")
    detector: str | None = Field(None, description="MoveNet: a .tflite file, or lightning.")
    record: bool | Path = Field(False, union_mode="left_to_right", description="Record a bag: true, or its name.")
    record_images: bool = Field(False, description="Also record the camera images.")
    record_split: float | None = Field(None, description="Go on in the next bag, NAME-2, ..., at this size (MB).")
    record_limit: float | None = Field(None, description="Delete this recording's oldest bags to stay under this (MB).")
    view: bool = Field(False, description="Show the room in a browser on this computer.")
    mqtt: str | None = Field(None, description="Send occupancy and alarms to this broker: mqtt[s]://user@host:port.")
    journal: str | None = Field(None, description="File that events are added to, or none. A replay keeps none.")


@dataclass(frozen=True)
class Plan:
    arguments: Any  # Arguments, or the launch file's extension of them
    rig: Rig
    namespace: str  # without slashes at its ends
    kinds: dict[str, str]  # by node name; radars first, so that their ports are open before any output topic appears

    def given(self, *names: str) -> dict[str, Any]:
        """The values that the arguments give these parameters. They outrank the parameter file."""
        values = self.arguments.model_dump(mode="json", exclude_none=True)
        values["bag"] = time.strftime("mmkp-%Y%m%d-%H%M%S") if values["record"] is True else values["record"]
        values |= {key.removeprefix("record_"): value for key, value in values.items() if key.startswith("record_")}
        if values["record_images"]:
            values["publish_images"] = True
        if "replay" in values:  # or a recorded fall would come back as an alarm in the next live run
            values.setdefault("journal", "none")
        return {name: values[name] for name in names if name in values}

    def parameters(self, name: str) -> dict[str, Any]:
        """Those of one node."""
        names = {*node_class(self.kinds[name]).Parameters.model_fields, "use_sim_time"}
        if self.kinds[name] != "radar":
            return self.given(*names)
        return self.given(*(names if name == self.rig.radars[0].name else names - _FIRST_RADAR_ONLY)) | {"radar": name}


def make_plan(arguments: Arguments, can_pair: bool = find_spec("message_filters") is not None) -> Plan:
    """`can_pair` says whether message_filters is installed, which the sync node needs."""
    rig, namespace = arguments.load_rig(), arguments.namespace.strip("/")
    _check_names(rig, namespace)
    kinds = _chosen(_needed(arguments, rig, can_pair), arguments.nodes)
    # The recorder comes last, so that no empty bag is left if another node refuses to start.
    extras = {"mqtt": arguments.mqtt, "viewer": arguments.view, "recorder": arguments.record}
    kinds |= {kind: kind for kind, asked in extras.items() if asked}
    if arguments.params:
        _check_sections(arguments.params, kinds, namespace)
    return Plan(arguments, rig, namespace, kinds)


def add_nodes(process: Process, plan: Plan) -> dict[str, Any]:
    """The nodes by name."""
    return {
        name: process.add(node_class(kind), name, plan.namespace, **plan.parameters(name))
        for name, kind in plan.kinds.items()
    }


def ros_arguments(plan: Plan) -> list[str]:
    return ["--ros-args", "--params-file", str(plan.arguments.params), "--"] if plan.arguments.params else []


def run(arguments: Arguments, ros_args: list[str], say: Callable[[str], object]) -> None:
    """Until told to stop, or a replay ends."""
    with stop_requests() as stop:
        plan = make_plan(arguments)
        privacy = reach(arguments.private, "--no-private")
        os.environ.update(dds_environment(arguments.private))
        with Process([*ros_arguments(plan), *ros_args]) as process:
            nodes = add_nodes(process, plan)
            process.start()
            say(f"Running {', '.join(nodes)}. Ctrl-C stops them.")
            say(privacy)
            replay = nodes.get(plan.rig.radars[0].name) if arguments.replay else None
            while not stop.wait() and not (replay and replay.finished.is_set()):
                pass
            process.drain()
            if replay and not stop.requested and "fusion" in nodes and (fault := nodes["fusion"].fault):
                raise MmkpError(f"{arguments.replay}: {fault}")


def _needed(arguments: Arguments, rig: Rig, can_pair: bool) -> dict[str, str]:
    """Each node's name and kind."""
    stereo = arguments.stereo or arguments.left is not None
    if arguments.record_images and not (arguments.record and stereo):
        raise MmkpError("images are recorded only together with a bag and a stereo camera; ask for both")
    if (arguments.record_split and not arguments.record) or (
        arguments.record_limit and not isinstance(arguments.record, Path)
    ):
        raise MmkpError("splitting needs --record, and a limit needs a name for it, to find its bags after a restart")
    if rig.radars[0].topic and (arguments.port or arguments.replay):
        raise MmkpError(f"{rig.radars[0].topic}: give either this topic or a port or replay, not both")
    kinds = (*_ALWAYS, *(kind for kind, wanted in (("sync", stereo and can_pair), ("stereo", stereo)) if wanted))
    return {radar.name: "radar" for radar in rig.radars if not radar.topic} | {kind: kind for kind in kinds}


def _chosen(needed: dict[str, str], only: str | None) -> dict[str, str]:
    if not only:
        return needed
    offered = needed | {kind: kind for kind in ("camera", "stereo", "sync", "viewer", "mqtt")}
    asked = only.replace(",", " ").split()
    for name in asked:
        if name not in offered and name not in offered.values():
            raise MmkpError(unknown_name("node", name, list(offered)))
    return {name: kind for name, kind in offered.items() if name in asked or kind in asked}


def _check_sections(path: Path, kinds: dict[str, str], namespace: str) -> None:
    """rcl reads the parameter file, but passes over what matches nothing. Point out what was meant for our nodes."""
    for title, values in read_sections(path).items():
        if not values:
            raise MmkpError(f"{path}: {title}: ROS refuses a section without values; delete it")
        space, _, name = title.rpartition("/")
        if space.strip("/") not in ("", "*", "**", namespace):
            continue
        if (name in kinds or name in ("*", "**")) and (keys := {"rig", "topic"} & values.keys()):
            raise MmkpError(f"{path}: '{keys.pop()}' decides which nodes start, so give it as an argument")
        for meant in difflib.get_close_matches(name.lower(), kinds, n=1, cutoff=0.75):
            known = parameter_names(kinds[meant])
            ours = [key for key in values if key.lower() in known]
            if name != meant and ours and name not in NODES:
                raise MmkpError(f"{path}: {unknown_name('node', name, [meant])}")
            if title == meant and namespace and ours:
                raise MmkpError(f"{path}: '{title}' is not the node in /{namespace}; write '/**/{title}'")
            for key in values if name == meant else ():
                if key not in ours and not key.startswith(OWNED_BY_ROS):
                    raise MmkpError(f"{path}: {title}: {unknown_name('parameter', key, known)}")


def _check_names(rig: Rig, namespace: str) -> None:
    for radar in rig.radars:
        if radar.name != "radar" and radar.name in NODES:
            raise MmkpError(f"'{radar.name}' is the name of another node; call the radar something else")
    for name in filter(None, (namespace, *(radar.points_topic for radar in rig.radars))):
        try:
            validate_topic_name(name)
        except NameValidationException:
            raise MmkpError(f"{name}: not a ROS name; use letters, digits, _ and /, with a letter first") from None
