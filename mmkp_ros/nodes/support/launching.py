"""What the launch file needs to read its arguments, and to be a good guest in a robot's launch."""

import difflib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from launch.actions import EmitEvent
from launch.events import matches_action
from launch.events.process import ShutdownProcess
from launch.launch_context import LaunchContext
from launch.logging import get_logger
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


class LaunchArguments(Arguments):
    rviz: bool = Field(False, description="Open RViz with the package's layout.")


def plan_launch(context: LaunchContext) -> Plan | None:
    """None if the arguments are wrong and other nodes than ours may be running, which an exception would end."""
    log, configured, known = get_logger("mmkp"), context.launch_configurations, list(LaunchArguments.model_fields)
    # An including file's own arguments arrive here too, and launch does not tell them from those it hands to us.
    for name in configured.keys() - {*known, "ros_namespace"}:
        if difflib.get_close_matches(name.lower(), known, cutoff=0.75):
            log.warning(f"ignoring the {unknown_name('launch argument', name, known)}")
    given = {name: configured[name] for name in known if configured.get(name)}
    if "model" in given and not (_alone(context) or _is_pose_model(given["model"])):
        log.warning(f"model:={given.pop('model')} is no pose model, so it is left to the including file")
    if given and not _alone(context):
        log.info(f"taking the arguments {', '.join(given)}; if one is not the rig's, include with forwarding=False")
    pushed, own = (configured.get(name, "").strip("/") for name in ("ros_namespace", "namespace"))
    given["namespace"] = pushed if f"/{pushed}".endswith(f"/{own}") else f"{pushed}/{own}"
    try:
        plan = make_plan(validated(LaunchArguments, given, "launch argument"))
    except (MmkpError, OSError) as error:
        if _alone(context):
            raise MmkpError(for_ros(str(error))) from None
        log.error(for_ros(f"the rig is not started: {error}"))
        return None
    log.info(reach(plan.arguments.private, "private:=false"))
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


def _alone(context: LaunchContext) -> bool:
    """Whether the current file is the one that was given to `ros2 launch`, which wraps it in a single include."""
    try:
        (root,) = context.locals.event.launch_description.entities
        return Path(root.launch_description_source.location).samefile(context.locals.current_launch_file_path)
    except (AttributeError, ValueError, OSError):
        return False


def _is_pose_model(name: str) -> bool:
    return name.lower() in shipped_models() or Path(name, CARD_FILE).expanduser().exists()
