import itertools
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from importlib.util import find_spec

import numpy as np
import pytest

from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.transform import Transform
from mmkp_ros.radar.encoder import encode_frame
from mmkp_ros.simulation.board import EmulatedBoard

collect_ignore_glob = [] if find_spec("rclpy") else ["test_*.py"]
_numbers = itertools.count()


def _until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


@pytest.fixture(scope="session")
def until():
    return _until


@pytest.fixture(scope="session")
def recording(mars):
    return next(each for each in mars if each.subject == "subject4" and np.ptp(np.diff(each.t[:400])) < 0.01)


@pytest.fixture(scope="session")
def clouds(recording):
    """Real points of one person, in the frame of a radar 0.94 m above the floor."""
    return [recording.cloud(frame).points - np.float32([0, 0, 0.94, 0, 0]) for frame in range(400)]


@pytest.fixture(scope="session")
def frames(clouds):
    return [encode_frame(number, points) for number, points in enumerate(clouds, start=1)]


@pytest.fixture
def board():
    with ExitStack() as boards:
        yield lambda frames, rate=1e4, **options: boards.enter_context(EmulatedBoard(frames, rate, **options))


class User:
    """A user's own node, in a namespace that no other test has."""

    def __init__(self, process):
        from diagnostic_msgs.msg import DiagnosticArray
        from rclpy.node import Node

        self.process = process
        self.namespace = f"test{os.getpid()}_{next(_numbers)}"
        self.node = process.add(Node, "user", self.namespace)
        self._subscriptions, self._reports = [], []
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._reports.append, 100)

    def hear(self, kind, topic, qos=1000):
        """A list that fills with the topic's messages."""
        messages = []
        self._subscriptions.append(self.node.create_subscription(kind, topic, messages.append, qos))
        return messages

    def connect(self):
        """Wait for a publisher of every topic that is heard."""
        _until(lambda: all(subscription.get_publisher_count() for subscription in self._subscriptions))

    def speak(self, kind, topic, qos=1000, listeners=1):
        publisher = self.node.create_publisher(kind, topic, qos)
        _until(lambda: publisher.get_subscription_count() >= listeners)
        return publisher

    def status(self, node, words=""):
        """The next diagnostic of `node` that holds `words`, with its values as a dict."""
        name, seen = f"/{self.namespace}/{node}", len(self._reports)

        def found():
            states = (state for report in self._reports[seen:] for state in report.status)
            return next((state for state in states if state.name == name and words in state.message), None)

        state = _until(found)
        return state, {pair.key: pair.value for pair in state.values}

    def call(self, kind, service, **request):
        client = self.node.create_client(kind, service)
        _until(client.service_is_ready)
        future = client.call_async(kind.Request(**request))
        _until(future.done)
        return future.result()

    def set(self, node, name, value):
        from rcl_interfaces.srv import SetParameters
        from rclpy.parameter import Parameter

        change = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, f"{node}/set_parameters", parameters=[change]).results[0]

    def start(self, **arguments):
        """Run a rig's nodes in this process. Returns them by name."""
        from mmkp_ros.nodes.support.plan import Arguments, add_nodes, make_plan

        plan = make_plan(Arguments(**{"namespace": self.namespace} | arguments), can_pair=False)
        return add_nodes(self.process, plan)


@pytest.fixture
def user():
    from mmkp_ros.nodes.support.process import Process

    with Process() as process:
        user = User(process)
        process.start()
        yield user


@pytest.fixture
def send(user):
    """Publish clouds as a driver would, a tenth of a second apart by their stamps, and wait for them to pass."""
    from sensor_msgs.msg import PointCloud2

    from mmkp_ros.nodes.support.messages import cloud_message, header

    publishers = {}

    def publish(clouds, start=100.0, topic="radar/points", frame=None):
        if topic not in publishers:
            publishers[topic] = user.speak(PointCloud2, topic)
        frame = frame or f"{user.namespace}/{topic.partition('/')[0]}"
        for index, points in enumerate(clouds):
            publishers[topic].publish(cloud_message(header(start + index / 10, frame), points))
            user.process.drain()

    return publish


@pytest.fixture(scope="session")
def person():
    """A stick figure with its feet at x and y, turned to `heading` and leaning forward, both in degrees."""
    parts = {"shoulder": 1.4, "elbow": 1.1, "hip": 0.9, "knee": 0.5}
    joints = {f"{side}_{part}": (0, y, z) for part, z in parts.items() for side, y in (("left", 0.2), ("right", -0.2))}
    joints["head"] = (0, 0, 1.7)

    def make(number, x=2.0, y=0.0, heading=0.0, lean=0.0):
        positions = Transform.from_rpy((x, y, 0), (0, lean, heading)).apply(np.array(list(joints.values())))
        return Skeleton(number, tuple(joints), positions, np.linspace(0.02, 0.1, len(joints)), "standing")

    return make


@pytest.fixture
def tell(user):
    """Publish one frame of skeletons as the pose node would, and wait for it to pass."""
    from mmkp_ros.msg import SkeletonArray
    from mmkp_ros.nodes.support.messages import header, skeletons_message

    publisher, frames = user.node.create_publisher(SkeletonArray, "skeletons", 100), itertools.count(1000)

    def publish(people):
        _until(publisher.get_subscription_count)
        message = skeletons_message(header(next(frames) / 10, f"{user.namespace}/rig"), people)
        publisher.publish(message)
        user.process.drain()
        return message

    return publish


class Program(subprocess.Popen):
    """A command in a process group of its own, as a shell starts it."""

    def __init__(self, command, log, **options):
        self._log = log
        with log.open("w") as file:
            options = {"stdout": file, "stderr": file, "stdin": subprocess.DEVNULL, "cwd": log.parent} | options
            super().__init__(list(map(str, command)), start_new_session=True, **options)

    @property
    def output(self):
        return self._log.read_text()

    def says(self, words):
        _until(lambda: words in self.output or self.poll() is not None)
        assert words in self.output, self.output

    def ends(self):
        """Its exit code. It must show no traceback and leave no process."""
        self.wait(120)
        assert "Traceback" not in self.output, self.output
        with pytest.raises(ProcessLookupError):
            os.killpg(self.pid, 0)
        return self.returncode

    def stop(self, number=signal.SIGINT):
        os.killpg(self.pid, number)
        return self.ends()


@pytest.fixture
def spawn(tmp_path):
    programs = []

    def start(*command, **options):
        programs.append(Program(command, tmp_path / f"program{len(programs)}.log", **options))
        return programs[-1]

    yield start
    for program in programs:
        if program.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(program.pid, signal.SIGKILL)
            program.wait()
        print(program.output)


@pytest.fixture
def run(spawn, user):
    """`mmkp run`, in the user's namespace."""

    def start(*arguments, **options):
        return spawn(sys.executable, "-m", "mmkp_ros", "run", "--namespace", user.namespace, *arguments, **options)

    return start
