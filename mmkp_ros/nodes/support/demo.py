"""Clouds sent as TI frames through a pseudo-terminal to the real nodes."""

import math
import os
import time
from collections.abc import Callable
from pathlib import Path

from rclpy.logging import LoggingSeverity
from rclpy.node import Node
from std_msgs.msg import String

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import save_rig
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.datasets.clips import Clip
from mmkp_ros.nodes.support.base import LATCHED, MmkpNode
from mmkp_ros.nodes.support.claims import is_claimed
from mmkp_ros.nodes.support.health import OK
from mmkp_ros.nodes.support.network import stay_on_loopback
from mmkp_ros.nodes.support.plan import Arguments, add_nodes, make_plan
from mmkp_ros.nodes.support.process import Process, Stop
from mmkp_ros.nodes.viewer import Watcher
from mmkp_ros.radar.encoder import encode_frame
from mmkp_ros.simulation.board import EmulatedBoard

_DISCOVERY_SECONDS = 5.0  # Fast DDS may find another process only at its next announcement, one in three seconds
_PATIENCE = 5.0  # seconds without a frame, after the board has sent its last
_QUIET = ["--ros-args", "--log-level", "error"]  # a log line would break up the live table


def play(
    clip: Clip,
    folder: Path,
    on_frame: Callable[[Cloud, Scene], None],
    say: Callable[[str], object],
    stop: Stop,
    model: str | None = None,
    view: bool = False,
) -> str:
    """Play at true speed, recording into `folder`. Returns what the fusion node found wrong, if anything."""
    stay_on_loopback()
    frames = [encode_frame(n, cloud.points, n / clip.rate) for n, cloud in enumerate(clip.clouds, start=1)]
    save_rig(clip.rig, folder / "rig.yaml")
    with EmulatedBoard(frames, clip.rate) as board, Process(_QUIET) as process:
        arguments = Arguments(
            port=board.port,
            rate=clip.rate,
            rig=folder / "rig.yaml",
            model=model,
            record=folder / "bag",
            view=view,
            journal="none",
            namespace=_unused_namespace(process, stop),
        )
        nodes = add_nodes(process, make_plan(arguments, can_pair=False))
        nodes["monitor"].get_logger().set_level(LoggingSeverity.FATAL)  # it logs a fall as an error
        demo = process.add(MmkpNode, "demo", arguments.namespace)
        Watcher(demo, on_frame)
        if clip.simulated:
            demo.create_publisher(String, "simulated", LATCHED).publish(String(data=clip.title))
        if arguments.namespace:
            say(f"A rig is already running, so the demo's topics are under /{arguments.namespace}")
        if view:
            browser = nodes["viewer"].view
            browser.title = clip.title
            say(f"Open {browser.url} in a browser; the demo starts once you have")
            _wait(browser.opened.is_set, stop, math.inf)
        if clip.rig.radars[0].pose is None:
            say("No --height is given, so skeletons come only once it has been measured from someone who walks")
        process.start()
        _wait(lambda: nodes["radar"].health().values.get("port"), stop, _PATIENCE)
        board.play()
        _wait(board.finished.is_set, stop, _PATIENCE + 4 * len(frames) / clip.rate)
        (received,) = nodes["fusion"].inputs.values()
        _wait(lambda: received.count >= len(frames), stop, _PATIENCE)
        process.drain()
        if not (received.count or stop.requested):
            raise MmkpError(f"no frame came through {board.port}: {nodes['radar'].health().message}")
        health = nodes["fusion"].health()
        return str(nodes["fusion"].fault or ("" if health.level == OK else health.message))


def _unused_namespace(process: Process, stop: Stop) -> str:
    """The demo's people must not mingle with those of a rig that runs on this computer."""
    scout = process.add(Node, f"_demo_{os.getpid()}")

    def taken() -> bool:
        topics, domain = ("/radar/points", "/skeletons"), scout.context.get_domain_id()
        return any(is_claimed(domain, topic) or scout.count_publishers(topic) for topic in topics)

    _wait(taken, stop, _DISCOVERY_SECONDS)
    return f"demo_{os.getpid()}" if taken() else ""


def _wait(done: Callable[[], object], stop: Stop, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not (done() or stop.wait(0.1) or time.monotonic() > deadline):
        pass
