"""A plan as launch actions."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from launch.actions import ExecuteProcess, OpaqueFunction, TimerAction
from launch_ros.actions import Node
from pydantic import Field

from launch import Action, LaunchContext
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.resources import share_dir
from mmkp_ros.core.rig import RIG_FRAME
from mmkp_ros.core.settings import validated
from mmkp_ros.nodes.plan import Arguments, Plan, Planned, free_name, make_plan
from mmkp_ros.nodes.topics import points_topic, recorded_topics

RESPAWN_DELAY = 1.0
_REFUSED = 1  # the exit code of a node that cannot start with what it was given


class LaunchArguments(Arguments):
    rviz: bool = Field(False, description="Open RViz with the package's layout.")


def start_rig(context: LaunchContext) -> list[Action]:
    configured = context.launch_configurations
    given = {name: configured[name] for name in LaunchArguments.model_fields if configured.get(name)}
    arguments = validated(LaunchArguments, given, "launch argument")
    plan = make_plan(arguments, can_pair=True)
    # What an including launch file pushed; the recorder is no launch_ros node, so it must be told.
    namespace = "/".join(filter(None, (configured.get("ros_namespace", "").strip("/"), plan.namespace)))
    actions = [
        _respawning(
            node.name,
            partial(_record, plan, node, namespace) if node.kind == "recorder" else partial(_node, plan, node),
        )
        for node in plan.nodes
    ]
    return [*actions, _rviz(plan, namespace, bool(arguments.use_sim_time))] if arguments.rviz else actions


def _respawning(name: str, start: Callable[..., Action]) -> Action:
    """Unlike `respawn=True`, it ends the launch if a node refuses its input, and lets a recording take a new name."""

    def on_exit(event: Any, context: LaunchContext) -> Action | None:
        if context.is_shutdown:
            return None
        if event.returncode == _REFUSED:
            raise MmkpError(f"{name} cannot run; its reason stands above")
        again = OpaqueFunction(function=lambda _: [start(again=True, on_exit=on_exit)])
        return TimerAction(period=RESPAWN_DELAY, actions=[again])

    return start(again=False, on_exit=on_exit)


def _node(plan: Plan, node: Planned, again: bool, **options: Any) -> Node:
    parameters = node.parameters
    if again and "save" in parameters:
        parameters = parameters | {"save": str(free_name(Path(parameters["save"])))}
    return Node(
        package="mmkp_ros",
        executable=node.kind,
        name=node.name,
        namespace=plan.namespace or None,
        parameters=[parameters] if parameters else None,
        additional_env={"OPENBLAS_NUM_THREADS": "1"},
        output="screen",
        **options,
    )


def _record(plan: Plan, node: Planned, namespace: str, again: bool, **options: Any) -> ExecuteProcess:
    bag = free_name(Path(node.parameters["bag"]))
    topics = [_absolute(topic, namespace) for topic in recorded_topics(plan.rig, node.parameters["images"])]
    # Without a cache and chunks, a recorder that is killed has lost next to nothing.
    safely = ["--storage", "mcap", "--storage-preset-profile", "fastwrite", "--max-cache-size", "0"]
    command = ["ros2", "bag", "record", "--disable-keyboard-controls", *safely, "-o", str(bag), "--topics", *topics]
    return ExecuteProcess(cmd=command, name=node.name, output="screen", **options)


def _rviz(plan: Plan, namespace: str, use_sim_time: bool) -> Node:
    """Until the first radar's height is known only its own frame exists, so the view is fixed to that."""
    radar = plan.rig.radars[0]
    own_frame = radar.frame_id or _absolute(radar.name, namespace)[1:]
    fixed = _absolute(RIG_FRAME, namespace)[1:] if radar.pose else own_frame
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=plan.namespace or None,
        arguments=["-d", str(share_dir() / "rviz" / "rig.rviz"), "-f", fixed],
        remappings=[("radar/points", points_topic(radar))],
        parameters=[{"use_sim_time": use_sim_time}],
    )


def _absolute(name: str, namespace: str) -> str:
    return name if name.startswith("/") else "/" + f"{namespace}/{name}".lstrip("/")
