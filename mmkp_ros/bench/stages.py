"""The stages of `mmkp bench`. ROS and TensorFlow are imported only by those that need them."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import NamedTuple

from mmkp_ros.bench import clustering, commands, decoding, icp, labelling, networks, pipeline, soak
from mmkp_ros.bench.results import Result
from mmkp_ros.bench.workload import Workload
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.nodes import require_ros


class Stage(NamedTuple):
    title: str
    run: Callable[[Workload], Iterator[Result]]


def _nodes(workload: Workload) -> Iterator[Result]:
    try:
        require_ros()
    except MmkpError as error:
        return iter([Result("Last byte to subscriber", note=str(error))])
    from mmkp_ros.bench.latency import run

    return run(workload)


def _training(workload: Workload) -> Iterator[Result]:
    if not (find_spec("tensorflow") and workload.data):
        return iter([Result("Training", note="needs --data, and the `train` extra")])
    from mmkp_ros.bench.training import time_to_accuracy

    return time_to_accuracy(workload, workload.data)


QUICK = {
    "decode": Stage("Decoding", decoding.run),
    "cluster": Stage("Clustering", clustering.run),
    "icp": Stage("ICP", icp.run),
    "pipeline": Stage("The whole pipeline", pipeline.run),
    "label": Stage("Labelling", labelling.run),
    "commands": Stage("Commands", commands.run),
    "nodes": Stage("Live nodes", _nodes),
    "networks": Stage("Networks", networks.run),
}
LONG = {
    "scaling": Stage("Ten times the input", commands.scaling),
    "gigabyte": Stage("A gigabyte of capture", commands.gigabyte),
    "soak": Stage("Soak (simulated)", soak.run),
    "training": Stage("Training", _training),
}
