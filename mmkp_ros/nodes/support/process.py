"""Running nodes in this process until it is told to stop."""

import queue
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any

import rclpy
from rclpy.experimental import EventsExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.logging import get_logger
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.hints import for_ros
from mmkp_ros.nodes import node_class

REFUSED = 2  # the exit code of a node that cannot start with what it was given; a crash gives 1


class Process(AbstractContextManager["Process"]):
    """Nodes that share a ROS context and one thread. Leaving the `with` block closes them, the newest first."""

    def __init__(self, arguments: list[str] | None = None) -> None:
        self.context = rclpy.Context()
        with _starting_ros():
            rclpy.init(args=arguments or [], context=self.context, signal_handler_options=SignalHandlerOptions.NO)
        # The default executor rebuilds its wait set from every entity for each message.
        self._executor = EventsExecutor(context=self.context)
        self._thread = threading.Thread(target=self._spin, name="executor", daemon=True)
        self._nodes: list[Any] = []
        self._closing = False

    def add(self, kind: type, name: str, namespace: str = "", **parameters: Any) -> Any:
        """Build a node of the class `kind`. It hears nothing until `start`."""
        overrides = [Parameter(key, value=value) for key, value in parameters.items()]
        with _starting_ros():
            node = kind(name, context=self.context, namespace=namespace, parameter_overrides=overrides)
        self._nodes.append(node)
        self._executor.add_node(node)
        return node

    def start(self) -> None:
        self._thread.start()

    def drain(self) -> None:
        """Wait until what has been published so far has passed through this process's nodes."""
        for _ in self._nodes:
            hop = threading.Event()
            self._executor.create_task(hop.set)
            hop.wait(timeout=5)

    def _spin(self) -> None:
        # Not spin(): its endless deadline overflows in the PyPI build, which then loops while holding a lock.
        while not self._closing:
            try:
                self._executor.spin_once(timeout_sec=60)
            except Exception:  # such as a message that cannot be read, which no callback gets to see
                get_logger("mmkp").error(traceback.format_exc(), throttle_duration_sec=5)

    def __exit__(self, *_: object) -> None:
        with ExitStack() as steps:
            steps.callback(self.context.try_shutdown)
            for node in self._nodes:
                steps.callback(node.destroy_node)
            steps.callback(self._executor.shutdown)
            for node in self._nodes:
                if hasattr(node, "close"):
                    steps.callback(node.close)
            self._closing = True
            if self._thread.is_alive():
                self._executor.create_task(lambda: None)
                self._thread.join()


@contextmanager
def _starting_ros() -> Iterator[None]:
    """A wrong argument, domain id or keystore shows when the context or the first node is made."""
    try:
        yield
    except rclpy_implementation.UnknownROSArgsError as error:
        raise MmkpError(f"unknown arguments after --ros-args: {error}") from None
    except rclpy_implementation.RCLError as error:
        raise MmkpError(f"ROS cannot start: {str(error).partition(', at /')[0]}") from None


class Stop:
    """Unlike threading.Event, it takes no lock that the code which a signal interrupts might hold."""

    def __init__(self) -> None:
        self.requested = False
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()

    def request(self, *_: object) -> None:
        self.requested = True
        self._wakeups.put(None)

    def wait(self, seconds: float = 0.2) -> bool:
        """Call it in a loop: a signal that the kernel gives to another thread is handled only when this one wakes."""
        if not self.requested:
            with suppress(queue.Empty):
                self._wakeups.get(timeout=seconds)
        return self.requested


@contextmanager
def stop_requests() -> Iterator[Stop]:
    """Ctrl-C, SIGTERM and a closed terminal only make a request, so that none of them cuts a clean-up short."""
    stop, numbers = Stop(), [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, stop.request) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_IGN if stop.requested else handler)


def main(kind: str) -> None:
    """The executable that runs one node in a process of its own."""
    node = node_class(kind)
    node.respell = for_ros
    try:
        with stop_requests() as stop, Process(sys.argv) as process:
            process.add(node, kind)
            process.start()
            while not stop.wait():
                pass
    except (MmkpError, OSError) as error:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print(for_ros(f"mmkp: {cause}"), file=sys.stderr)
        sys.exit(REFUSED)
