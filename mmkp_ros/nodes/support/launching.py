"""A plan as launch actions."""

import difflib
import signal
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from launch.action import Action
from launch.actions import ExecuteProcess, OpaqueFunction, TimerAction
from launch.launch_context import LaunchContext
from launch.logging import get_logger
from launch_ros.actions import Node
from pydantic import Field

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.resources import share_dir
from mmkp_ros.core.rig import RIG_FRAME, Radar
from mmkp_ros.core.settings import unknown_name, validated
from mmkp_ros.nodes.support.network import set_up_network
from mmkp_ros.nodes.support.plan import Arguments, Plan, Planned, free_name, make_plan
from mmkp_ros.nodes.support.topics import points_topic, recorded_topics

RESPAWN_DELAY = 1.0
_REFUSED = 1  # the exit code of a node that cannot start with what it was given


class LaunchArguments(Arguments):
    rviz: bool = Field(False, description="Open RViz with the package's layout.")


def start_rig(context: LaunchContext) -> list[Action]:
    configured, known = context.launch_configurations, list(LaunchArguments.model_fields)
    # Only a warning: an including launch file's own arguments arrive here too.
    for name in configured.keys() - {*known, "ros_namespace"}:
        if difflib.get_close_matches(name.lower(), known, cutoff=0.75):
            get_logger("mmkp").warning(f"ignoring the {unknown_name('launch argument', name, known)}")
    given = {name: configured[name] for name in known if configured.get(name)}
    arguments = validated(LaunchArguments, given, "launch argument")
    plan = make_plan(arguments, can_pair=True, outer_namespace=configured.get("ros_namespace", ""))
    set_up_network(arguments.private)
    actions = [_kept_running(node, partial(_record if node.kind == "recorder" else _node, plan)) for node in plan.nodes]
    return [*actions, _rviz(plan, bool(arguments.use_sim_time))] if arguments.rviz else actions


def _kept_running(node: Planned, start: Callable[[Planned, Callable[..., Any]], Action]) -> Action:
    """Unlike `respawn=True`, it ends the launch if a node refuses its input, and lets a recording take a new name."""

    def on_exit(event: Any, context: LaunchContext) -> Action | None:
        if context.is_shutdown:
            return None
        if node.kind == "recorder" and event.returncode != -signal.SIGKILL:
            get_logger("mmkp").error("recording has stopped; the rig runs on")
            return None
        if event.returncode == _REFUSED:
            raise MmkpError(f"{node.name} cannot run; its reason stands above")
        again = OpaqueFunction(function=lambda _: [start(_with_new_files(node), on_exit)])
        return TimerAction(period=RESPAWN_DELAY, actions=[again])

    return start(node, on_exit)


def _with_new_files(node: Planned) -> Planned:
    files = {key: str(free_name(Path(node.parameters[key]))) for key in ("save", "bag") if key in node.parameters}
    return Planned(node.kind, node.name, node.parameters | files)


def _node(plan: Plan, node: Planned, on_exit: Callable[..., Any]) -> Node:
    return Node(
        package="mmkp_ros",
        executable=node.kind,
        name=node.name,
        namespace=f"/{plan.namespace}",
        parameters=[node.parameters] if node.parameters else None,
        additional_env={"OPENBLAS_NUM_THREADS": "1"},
        output="screen",
        on_exit=on_exit,
    )


def _record(plan: Plan, node: Planned, on_exit: Callable[..., Any]) -> ExecuteProcess:
    topics = [_absolute(topic, plan.namespace) for topic in recorded_topics(plan.rig, node.parameters["images"])]
    # Without a cache and chunks, a recorder that is killed has lost next to nothing.
    safely = ["--storage", "mcap", "--storage-preset-profile", "fastwrite", "--max-cache-size", "0"]
    command = ["ros2", "bag", "record", "--disable-keyboard-controls", *safely, "-o", node.parameters["bag"]]
    return ExecuteProcess(cmd=[*command, "--topics", *topics], name=node.name, output="screen", on_exit=on_exit)


def _rviz(plan: Plan, use_sim_time: bool) -> Node:
    frame, points = rviz_view(plan.rig.radars[0], plan.namespace)
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=f"/{plan.namespace}",
        arguments=["-d", str(share_dir() / "rviz" / "rig.rviz"), "-f", frame],
        remappings=[("radar/points", points)],
        parameters=[{"use_sim_time": use_sim_time}],
    )


def rviz_view(radar: Radar, namespace: str) -> tuple[str, str]:
    """The fixed frame and the topic of raw points, such that TF joins the two."""
    rig = _absolute(RIG_FRAME, namespace)[1:]
    if radar.topic and not radar.frame_id:  # a frame that TF may not know, but whose points fusion has placed
        return rig, "radar/merged"
    return rig if radar.pose else radar.frame_id or _absolute(radar.name, namespace)[1:], points_topic(radar)


def _absolute(name: str, namespace: str) -> str:
    return name if name.startswith("/") else "/" + f"{namespace}/{name}".lstrip("/")
