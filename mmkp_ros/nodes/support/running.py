"""A plan's nodes in one process."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.nodes.support.catalog import node_class
from mmkp_ros.nodes.support.network import set_up_network
from mmkp_ros.nodes.support.plan import Arguments, Plan, make_plan
from mmkp_ros.nodes.support.process import Process
from mmkp_ros.nodes.support.stopping import stop_requests
from mmkp_ros.radar.ports import port_problem


def add_nodes(process: Process, plan: Plan) -> dict[str, Any]:
    """The nodes by name."""
    return {
        node.name: process.add(node_class(node.kind), node.name, plan.namespace, **node.parameters)
        for node in plan.nodes
    }


def run(arguments: Arguments, say: Callable[[str], object]) -> None:
    """Until told to stop, or a replay ends."""
    with stop_requests() as stop:
        for port in filter(None, (arguments.port, arguments.cli_port)):
            if problem := port_problem(port):
                raise MmkpError(problem)
        plan = make_plan(arguments, can_pair=find_spec("message_filters") is not None)
        exposed = set_up_network(arguments.private)
        with Process() as process:
            nodes = add_nodes(process, plan)
            process.start()
            say(f"Running {', '.join(nodes)}. Ctrl-C stops them.")
            if exposed:
                say("Other computers can read the topics; --private keeps them here.")
            if "recorder" in nodes:
                say(f"Recording to {nodes['recorder'].settings.bag}")
            replay = nodes.get(plan.rig.radars[0].name) if arguments.replay else None
            while not stop.wait(0.2 if replay else None) and not (replay and replay.finished.is_set()):
                pass
            process.drain()
            if replay and not stop.requested and "fusion" in nodes and (fault := nodes["fusion"].fault):
                raise MmkpError(f"{arguments.replay}: {fault}")
