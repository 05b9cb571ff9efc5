"""From the last serial byte to a subscriber in another process: `mmkp run` by turns with bare relays."""

import os
import queue
import subprocess
import sys
import time
import tty
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import cycle, islice
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from mmkp_ros.bench import relays
from mmkp_ros.bench.commands import mmkp_command
from mmkp_ros.bench.results import Check, Result, share_check
from mmkp_ros.bench.workload import MOUNT_OPTIONS, RATE, Workload, on_the_wire
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.msg import SkeletonArray
from mmkp_ros.nodes.support.network import stay_on_loopback
from mmkp_ros.nodes.support.process import Process

PEERS = {"default": "bare relays", "events": "bare relays on the events executor"}
WARM_UP_FRAMES = 10
HEAD_START = 0.002  # as on a real line, the rest of a frame has been read when its last byte comes
PATIENCE = 120.0


class _Chain:
    """A process that reads a pseudo-terminal, and the subscriber that hears what comes of it."""

    def __init__(self, stack: ExitStack, listener: Node, name: str) -> None:
        self._stack, self._listener = stack, listener
        self._line, port = os.openpty()
        tty.setraw(port)
        stack.callback(os.close, self._line)
        stack.callback(os.close, port)
        self.port, self.namespace = os.ttyname(port), f"/bench_{os.getpid()}_{name}"
        self._heard: queue.SimpleQueue[tuple[float, Any]] = queue.SimpleQueue()
        self._log = stack.enter_context(TemporaryFile("w+"))  # noqa: SIM115
        self.delays: list[float] = []
        self.messages: list[Any] = []

    def start(self, command: list[str], kind: type, topic: str) -> float:
        """The seconds until it offers `topic`."""
        topic, started = f"{self.namespace}/{topic}", time.perf_counter()
        self._listener.create_subscription(kind, topic, lambda m: self._heard.put((time.perf_counter(), m)), 10)
        self._process = self._stack.enter_context(subprocess.Popen(command, stderr=self._log))
        self._stack.callback(self._process.terminate)
        while not self._listener.count_publishers(topic):
            self._expect_more(started)
            time.sleep(0.01)
        return time.perf_counter() - started

    def exchange(self, data: bytes, timeout: float = PATIENCE) -> bool:
        """Send a frame, and wait for what comes of it."""
        while not self._heard.empty():
            self._heard.get()
        os.write(self._line, data[:-1])
        time.sleep(HEAD_START)
        sent = time.perf_counter()
        os.write(self._line, data[-1:])
        try:
            arrived, message = self._heard.get(timeout=timeout)
        except queue.Empty:
            return False
        self.delays.append(arrived - sent)
        self.messages.append(message)
        return True

    def warm_up(self, frames: Iterator[bytes]) -> None:
        """Until so many frames in a row are answered: the first go unheard while the nodes find each other."""
        started = time.perf_counter()
        while not all(self.exchange(next(frames), timeout=2) for _ in range(WARM_UP_FRAMES)):
            self._expect_more(started)
        time.sleep(0.5)  # a late answer must not be taken for the next frame's
        self.delays, self.messages = [], []

    def cpu_seconds(self) -> float:
        # What clock_getcpuclockid gives on Linux. /proc counts only in hundredths of a second.
        return time.clock_gettime(~self._process.pid << 3 | 2)

    def _expect_more(self, started: float) -> None:
        if self._process.poll() is not None or time.perf_counter() - started > PATIENCE:
            self._log.seek(0)
            raise MmkpError(f"{self.namespace}: no message came; it said: {self._log.read()[-1000:].strip()}")


def run(workload: Workload) -> Iterator[Result]:
    stay_on_loopback()
    clouds = list(workload.looped(workload.count(150, least=10)))
    ti_frames = on_the_wire(cycle(workload.frames))
    with Process() as process, ExitStack() as stack:
        listener = process.add(Node, f"bench_{os.getpid()}")
        process.start()
        ours = _Chain(stack, listener, "rig")
        command = mmkp_command("run", "--port", ours.port, "--namespace", ours.namespace, *MOUNT_OPTIONS)
        start_up = ours.start(command, SkeletonArray, "skeletons")
        peers = [_Chain(stack, listener, kind) for kind in PEERS]
        for peer, kind in zip(peers, PEERS, strict=True):
            command = [sys.executable, "-m", relays.__name__, peer.port, peer.namespace, kind]
            peer.start(command, PointCloud2, relays.TOPICS[-1])
            peer.warm_up(cycle([relays.framed(clouds[0].tobytes())]))
        ours.warm_up(ti_frames)

        chains = (ours, peers[0])
        started, before = time.perf_counter(), [chain.cpu_seconds() for chain in chains]
        for frame, (cloud, data) in enumerate(zip(clouds, islice(ti_frames, len(clouds)), strict=True)):
            turns = [(ours, data), *((peer, relays.framed(cloud.tobytes())) for peer in peers)]
            for turn, (chain, sent) in enumerate(turns):
                time.sleep(max(started + (frame + turn / len(turns)) / RATE - time.perf_counter(), 0))
                if not chain.exchange(sent):
                    raise MmkpError(f"{chain.namespace}: nothing came of frame {frame}")
        busy = 100 * np.subtract([chain.cpu_seconds() for chain in chains], before) / (len(clouds) / RATE)
        cpu, rest = ours.cpu_seconds(), workload.count(3)
        time.sleep(rest)
        idle = (ours.cpu_seconds() - cpu) / rest

    seen = share_check(np.mean([bool(m.skeletons) for m in ours.messages]), 0.75, "of messages with a skeleton")
    for peer, name in zip(peers, PEERS.values(), strict=True):
        intact = [bytes(message.data) for message in peer.messages] == [cloud.tobytes() for cloud in clouds]
        check = seen if intact else Check(False, "the relays changed or lost a cloud")
        for label, percent in (("median", 50), ("99th percentile", 99)):
            own, other = (float(np.percentile(chain.delays, percent)) for chain in (ours, peer))
            yield Result(f"Last byte to subscriber, {label} of {len(clouds):,}", own, "s", check, name, other)
    yield Result(f"`mmkp run` at {RATE:g} Hz, share of a core", busy[0], "%", None, PEERS["default"], busy[1])
    yield Result("`mmkp run` with a silent radar, share of a core", 100 * idle, "%")
    yield Result("`mmkp run`, until `skeletons` is offered", start_up)
