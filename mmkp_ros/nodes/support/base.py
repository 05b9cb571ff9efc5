"""What every node shares: checked parameters, QoS, diagnostics, and carrying on after a fault."""

import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, ClassVar

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from rclpy.timer import Timer

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.parameters import nested
from mmkp_ros.core.rig import RIG_FRAME, Radar
from mmkp_ros.core.settings import Settings, validated
from mmkp_ros.nodes.support import claims
from mmkp_ros.nodes.support.health import ERROR, OK, WARN, Health, Input
from mmkp_ros.nodes.support.parameters import OWNED_BY_ROS, describe, leaves, refuse_misspelt

# Keep-last queues: a slow subscriber loses old frames and never holds up the publisher.
DEPTH = 100
RELIABLE = QoSProfile(depth=DEPTH)
BEST_EFFORT = QoSProfile(depth=DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

# Topics that more than one node must agree on.
IMAGES = ("stereo/left/image_raw/compressed", "stereo/right/image_raw/compressed")
FAULT_TOPIC = "{radar}/fault"  # why its clouds cannot give pose, which an empty cloud cannot show

DIAGNOSTICS_PERIOD = 1.0
FAULT_SHOWN_FOR = 5.0
SILENT_AFTER = 2.0


class MmkpNode(Node):
    """A node whose parameters are the fields of `Parameters`. All callbacks run in one thread."""

    Parameters: ClassVar[type[Settings]] = Settings
    live: ClassVar[tuple[str, ...]] = ()  # parameters, or groups of them, that may change while the node runs
    logs_health = True  # False where any trouble only repeats that of a node upstream
    may_skip = True  # whether old messages make way when the node cannot keep up
    respell: ClassVar[Callable[[str], str]] = str  # fits the options named in a message to how the node was started

    def __init__(self, node_name: str, **options: Any) -> None:
        self._outputs: set[str] = set()
        super().__init__(node_name, automatically_declare_parameters_from_overrides=True, **options)
        self.inputs: dict[str, Input] = {}
        self._paced_at = 0.0
        self._fault, self._fault_time, self._faults = "", 0.0, 0
        self._last_error, self._last_error_time, self._logged = "", 0.0, ""
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.settings: Any = self._declare_parameters()
        self.add_on_set_parameters_callback(self._check_change)
        self.add_post_set_parameters_callback(self._apply_change)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", RELIABLE)
        self.every(DIAGNOSTICS_PERIOD, self._publish_diagnostics)
        self.setup()

    def setup(self) -> None:
        """Called once `settings` is known: create the node's state, publishers and subscriptions."""

    def diagnose(self, health: Health) -> None:
        """Add the node's own values and findings to what `health` says of its inputs."""

    def retune(self) -> None:
        """Called once `settings` holds new values of live parameters."""

    def close(self) -> None:
        """Called once before the process ends, while ROS still works: stop threads and close devices and files."""

    def health(self) -> Health:
        """The rate of each input, a warning if one is silent, and what `diagnose` makes of it."""
        health = Health(values={f"{topic} (Hz)": meter.rate for topic, meter in self.inputs.items()})
        health.values |= {f"{topic} (skipped)": meter.skipped for topic, meter in self.inputs.items() if meter.skipped}
        if silent := [topic for topic, meter in self.inputs.items() if meter.silence > SILENT_AFTER]:
            health.summary(WARN, f"nothing arrives on {', '.join(silent)}")
        self.diagnose(health)
        return health

    def now(self) -> float:
        return float(self.get_clock().now().nanoseconds / 1e9)

    def frame(self, name: str) -> str:
        """A frame id under this node's namespace."""
        return f"{self.get_namespace()}/{name}".lstrip("/")

    def radar_frame(self, radar: Radar) -> str:
        """A frame that another driver named gets no namespace."""
        return radar.frame_id or self.frame(radar.name)

    def create_publisher(self, kind: Any, topic: str, qos: QoSProfile | int, **options: Any) -> Publisher:  # type: ignore[override]
        """A relative topic is the rig's own, and is refused if another rig on this computer has it."""
        if not topic.startswith("/"):
            claims.claim(self.context.get_domain_id(), name := self.resolve_topic_name(topic))
            self._outputs.add(name)
        return super().create_publisher(kind, topic, qos, **options)

    def destroy_publisher(self, publisher: Publisher) -> bool:
        if (name := publisher.topic_name) in self._outputs:
            self._outputs.remove(name)
            claims.release(self.context.get_domain_id(), name)
        return super().destroy_publisher(publisher)

    def listen(
        self, kind: type, topic: str, callback: Callable[[Any], None], qos: QoSProfile = RELIABLE, **options: Any
    ) -> Subscription:
        """Subscribe to an input that should arrive steadily."""
        meter, handle = self.inputs.setdefault(topic, Input()), self.guarded(callback)

        def receive(message: Any) -> None:
            if not (self.may_skip and self.executor) or meter.admits(self.executor):
                handle(message)
            meter.tick()

        return self.create_subscription(kind, topic, receive, qos, **options)

    def keep_pace(self, period: float) -> None:
        """For a thread about to publish. Lets this process's nodes work off a burst, but never slows a real sensor."""
        patience = min(period / 2, 0.5)
        if self.executor and time.monotonic() - self._paced_at < patience:
            caught_up = threading.Event()
            self.executor.create_task(caught_up.set)
            caught_up.wait(patience)
        self._paced_at = time.monotonic()

    def every(self, seconds: float, callback: Callable[[], None]) -> Timer:
        """A timer on the steady clock, which neither a clock jump nor a paused simulation disturbs."""
        handle = self.guarded(callback)
        # Newer executors pass timer details to any callback that could take them.
        return self.create_timer(seconds, lambda: handle(), clock=self._steady)

    def guarded(self, callback: Callable[..., None]) -> Callable[..., None]:
        """`callback`, with what it raises reported and the node left running."""

        def call(*arguments: Any) -> None:
            try:
                callback(*arguments)
            except (MmkpError, OSError) as error:
                self.report(error)
            except Exception as error:
                self.report(f"unexpected {error!r}", f"\n{traceback.format_exc()}")

        return call

    def report(self, fault: object, details: str = "") -> None:
        """Show a fault in diagnostics for some seconds, and log it without flooding. Safe from any thread."""
        text, now = type(self).respell(str(fault)), time.monotonic()
        if (text != self._last_error and now - self._last_error_time > 1) or not self.fault:
            self.get_logger().error(text + details)
            self._last_error, self._last_error_time = text, now
        self._fault, self._fault_time = text, now
        self._faults += 1

    @property
    def fault(self) -> str:
        """What was reported in the last few seconds, if anything."""
        return self._fault if time.monotonic() - self._fault_time < FAULT_SHOWN_FOR else ""

    def _publish_diagnostics(self) -> None:
        self._check_publishers()
        health = self.health()
        health.message = type(self).respell(health.message)
        if self.logs_health:
            self._log_change(health)
        if not self._diagnostics.get_subscription_count():
            return
        if fault := self.fault:
            health = Health(ERROR, fault, health.values | {"faults": self._faults})
        message = DiagnosticArray(status=[health.to_message(self.get_fully_qualified_name(), self.frame(RIG_FRAME))])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)

    def _check_publishers(self) -> None:
        """For what a claim cannot stop: a bag that is played, or a rig on another computer."""
        for topic in sorted({*self._outputs, *map(self.resolve_topic_name, self.inputs)}):
            if self.count_publishers(topic) > 1 and len(names := claims.publishers_of(self, topic)) > 1:
                fault = f"{topic} has {len(names)} publishers: {', '.join(names)}; give each rig or replay a namespace"
                if self.fault in ("", fault):
                    self.report(fault)
                return

    def _log_change(self, health: Health) -> None:
        problem = "" if health.level == OK else health.message
        if problem and problem != self._logged:
            self.get_logger().warning(problem)
        elif self._logged and not problem:
            self.get_logger().info(health.message)
        self._logged = problem

    def _declare_parameters(self) -> Settings:
        """Declare again, checked and described, the values that rcl has read from files and the command line."""
        known, given = [name for name, _, _ in leaves(self.Parameters())], {}
        for name in list(self.get_parameters_by_prefix("")):
            if name.startswith(OWNED_BY_ROS):
                continue
            value = self.get_parameter(name).value
            self.undeclare_parameter(name)
            if name.lower() not in known:
                refuse_misspelt(name.lower(), known, self.get_name())
            elif value != "null":  # how `ros2 param dump` writes one that is not set
                given[name.lower()] = value
        settings = validated(self.Parameters, nested(given), self.get_name())
        declared: list[Any] = [
            (key, value, describe(field, self._is_live(key))) for key, value, field in leaves(settings)
        ]
        self.declare_parameters("", declared, ignore_override=True)
        return settings

    def _is_live(self, name: str) -> bool:
        return name in self.live or name.partition(".")[0] in self.live

    def _changed(self, changes: list[Parameter]) -> Settings:
        values = {name: value for name, value, _ in leaves(self.settings)}
        values |= {change.name: change.value for change in changes if change.name in values}
        return validated(self.Parameters, nested(values), self.get_name())

    def _check_change(self, changes: list[Parameter]) -> SetParametersResult:
        try:
            self._changed(changes)
        except MmkpError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply_change(self, changes: list[Parameter]) -> None:
        self.settings = self._changed(changes)
        self.guarded(self.retune)()
