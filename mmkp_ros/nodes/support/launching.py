"""What the launch file needs to read its arguments, and to be a good guest in a robot's launch."""

import difflib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from launch.actions import EmitEvent, IncludeLaunchDescription
from launch.events import matches_action
from launch.events.process import ShutdownProcess
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.launch_description_entity import LaunchDescriptionEntity
from launch.logging import get_logger
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from pydantic import Field

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.hints import for_ros
from mmkp_ros.core.rig import RIG_FRAME, Radar
from mmkp_ros.core.settings import unknown_name, validated
from mmkp_ros.nodes.support.network import reach
from mmkp_ros.nodes.support.plan import Arguments, Plan, make_plan
from mmkp_ros.nodes.support.process import REFUSED
from mmkp_ros.perception.card import CARD_FILE
from mmkp_ros.perception.model import shipped_models

_LOG = get_logger("mmkp")
_ROBOT_WIDE = {"namespace", "ros_namespace", "use_sim_time"}  # these mean the same to every launch file


class LaunchArguments(Arguments):
    rviz: bool = Field(False, description="Open RViz with the package's layout.")


def launch_default(name: str) -> str:
    default = LaunchArguments.model_fields[name].default
    return str(default).lower() if default else ""


def plan_launch(context: LaunchContext, description: LaunchDescription) -> Plan | None:
    """None if the arguments are wrong and other nodes than ours may be running, which an exception would end."""
    configured, given = context.launch_configurations, _own_arguments(context, description)
    pushed, own = (configured.get(name, "").strip("/") for name in ("ros_namespace", "namespace"))
    given["namespace"] = pushed if f"/{pushed}".endswith(f"/{own}") else f"{pushed}/{own}"
    try:
        plan = make_plan(validated(LaunchArguments, given, "launch argument"))
    except (MmkpError, OSError) as error:
        if _alone(context):
            raise MmkpError(for_ros(str(error))) from None
        _LOG.error(for_ros(f"the rig is not started: {error}"))
        return None
    _LOG.info(reach(plan.arguments.private, "private:=false"))
    return plan


def on_refusal(context: LaunchContext) -> Callable[[Any, LaunchContext], EmitEvent | None]:
    """A node that refuses its input is not respawned. It ends the launch only if that holds nothing but the rig."""
    alone = _alone(context)

    def on_exit(event: Any, context: LaunchContext) -> EmitEvent | None:
        if event.returncode != REFUSED or context.is_shutdown:
            return None
        if alone:
            raise MmkpError(f"{event.process_name} cannot run; its reason stands above")
        return EmitEvent(event=ShutdownProcess(process_matcher=matches_action(event.action)))

    return on_exit


def rviz_view(radar: Radar, namespace: str) -> tuple[str, str]:
    """The fixed frame and the topic of raw points, such that TF joins the two."""
    rig, own = (f"{namespace}/{name}".lstrip("/") for name in (RIG_FRAME, radar.name))
    if radar.topic and not radar.frame_id:  # a frame that TF may not know, but whose points fusion has placed
        return rig, "radar/merged"
    return rig if radar.pose else radar.frame_id or own, radar.points_topic


def _own_arguments(context: LaunchContext, description: LaunchDescription) -> dict[str, str]:
    """Launch keeps those that we were handed in one scope with those of every file before us."""
    configured, known = context.launch_configurations, list(LaunchArguments.model_fields)
    given = {name: configured[name] for name in known if configured.get(name, "") not in ("", launch_default(name))}
    handed = _handed(context, description)
    if handed is None:
        handed = {name for name, value in configured.items() if name != "model" or _is_pose_model(value)}
        taken = ", ".join(name for name in given if name in handed) or "none"
        _LOG.info(f"taking the arguments {taken}; if one is not the rig's, include with forwarding=False")
    for name in handed - {*known, *_ROBOT_WIDE}:
        if difflib.get_close_matches(name.lower(), known, cutoff=0.75):
            _LOG.warning(f"ignoring the {unknown_name('launch argument', name, known)}")
    for name in given.keys() - handed - _ROBOT_WIDE:
        _LOG.warning(f"{name}:={given.pop(name)} is left to the including file; if it is the rig's, pass it on")
    return given


def _handed(context: LaunchContext, description: LaunchDescription) -> set[str] | None:
    """The names of the arguments that the include of `description` gives it, apart from those that it inherits.

    None for an include that is no part of the launch's tree, since an OpaqueFunction or an event has made it.
    """
    root = getattr(context.get_locals_as_dict().get("event"), "launch_description", LaunchDescription())
    for action in _descendants(root):
        if isinstance(action, IncludeLaunchDescription) and description in action.get_sub_entities():
            names = (normalize_to_list_of_substitutions(name) for name, _ in action.launch_arguments)
            return {perform_substitutions(context, name) for name in names}
    return None


def _descendants(entity: LaunchDescriptionEntity) -> Iterator[LaunchDescriptionEntity]:
    yield entity
    conditional = (child for _, children in entity.describe_conditional_sub_entities() for child in children)
    for child in (*entity.describe_sub_entities(), *conditional):
        yield from _descendants(child)


def _alone(context: LaunchContext) -> bool:
    """Whether the current file is the one that was given to `ros2 launch`, which wraps it in a single include."""
    try:
        (root,) = context.locals.event.launch_description.entities
        return Path(root.launch_description_source.location).samefile(context.locals.current_launch_file_path)
    except (AttributeError, ValueError, OSError):
        return False


def _is_pose_model(name: str) -> bool:
    return name.lower() in shipped_models() or Path(name, CARD_FILE).expanduser().exists()
