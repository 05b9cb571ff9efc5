import itertools
import os
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from mmkp_ros.cli.main import build_app
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.joints import COCO, KINECT
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.core.transform import Transform
from mmkp_ros.simulation import scenes
from mmkp_ros.stereo.calibration import read_calibration, write_calibration
from mmkp_ros.stereo.cameras import OPTICAL_IN_CAMERA, Lens, StereoPair, size_of
from mmkp_ros.stereo.live import LiveLabeller
from mmkp_ros.stereo.tracking import Observation
from mmkp_ros.stereo.triangulation import bearings_of
from mmkp_ros.stereo.video import Videos

LENS = Lens(np.array([[400.0, 0, 320], [0, 400, 240], [0, 0, 1]]), np.zeros(4), (640, 480))


@pytest.fixture
def command(capfd):
    """Run `mmkp` in this process, which saves its start-up. Bad input raises MmkpError."""

    def run(*arguments):
        capfd.readouterr()
        build_app()(list(map(str, arguments)), standalone_mode=False)
        return capfd.readouterr()

    return run


@pytest.fixture(scope="session")
def write_video(tmp_path_factory):
    def write(name, frames, rate=30):
        frames, path = list(frames), tmp_path_factory.mktemp("video") / f"{name}.avi"
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), rate, size_of(frames[0]))
        for frame in frames:
            writer.write(frame)
        writer.release()
        return path

    return write


@pytest.fixture(scope="session")
def detector(shared_data):
    return shared_data / "movenet" / "movenet_single_pose_lightning_ptq.tflite"


@pytest.fixture(scope="session")
def reference(shared_data):
    """Pose2Sim's four-camera result: (frames, 12, 3) body joints in COCO's order, in the left camera's frame."""
    folder = shared_data / "stereo" / "person"
    markers = (folder / "reference.trc").read_text().splitlines()[3].split()[2:]
    columns = [markers.index(name[0].upper() + name.split("_")[1].title()) for name in COCO[5:]]
    table = np.loadtxt(folder / "reference.trc", skiprows=5)[:, 2:].reshape(-1, len(markers), 3)
    storage = cv2.FileStorage(str(folder / "stereo.yml"), cv2.FILE_STORAGE_READ)
    world = Transform(storage.getNode("R_world_to_left").mat(), storage.getNode("T_world_to_left").mat().ravel())
    return (OPTICAL_IN_CAMERA @ world).apply(np.roll(table[:, columns], 1, axis=-1))


@pytest.fixture(scope="session")
def clip(shared_data, reference, tmp_path_factory):
    """The first second of the real pair of videos at 30 Hz and 360x640, with a calibration that states its size."""
    folder, size = shared_data / "stereo" / "person", (360, 640)
    with closing(Videos([folder / "left.mp4", folder / "right.mp4"])) as videos:
        pairs = itertools.islice(videos.pairs(print, every=2), 30)
        frames = np.array(
            [[cv2.resize(view, size, interpolation=cv2.INTER_AREA) for view in both] for _, both in pairs]
        )
    pair = read_calibration(folder / "stereo.yml").at_sizes([(1080, 1920)] * 2)
    calibration = tmp_path_factory.mktemp("clip") / "stereo.yml"
    write_calibration(pair, calibration)
    return SimpleNamespace(
        frames=frames, calibration=calibration, pair=pair.at_sizes([size] * 2), reference=reference[:60:2]
    )


@pytest.fixture(scope="session")
def until():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.01)
        return result

    return wait


@pytest.fixture
def ros(until):
    """A namespace of its own, with a user's node in it."""
    pytest.importorskip("rclpy")
    from diagnostic_msgs.msg import DiagnosticArray
    from rclpy.node import Node

    from mmkp_ros.nodes import node_class
    from mmkp_ros.nodes.support.process import Process

    namespace, states = f"test{os.getpid()}_{time.monotonic_ns()}", []
    with Process() as process:
        user = process.add(Node, "user", namespace)
        user.create_subscription(DiagnosticArray, "/diagnostics", lambda report: states.extend(report.status), 100)
        process.start()

        def start(kind, **parameters):
            given = {key: str(value) if isinstance(value, Path) else value for key, value in parameters.items()}
            return process.add(node_class(kind), kind, namespace, **given)

        def hear(kind, topic):
            messages = []
            user.create_subscription(kind, topic, messages.append, 1000)
            return messages

        def speak(kind, topic, qos=100):
            publisher = user.create_publisher(kind, topic, qos)
            until(publisher.get_subscription_count)
            return publisher

        def status(kind, words):
            """The node's next diagnostic that holds `words`."""
            name, seen = f"/{namespace}/{kind}", len(states)
            state = until(lambda: next((s for s in states[seen:] if s.name == name and words in s.message), None))
            return SimpleNamespace(level=state.level, values={pair.key: pair.value for pair in state.values})

        yield SimpleNamespace(namespace=namespace, user=user, start=start, hear=hear, speak=speak, status=status)


@pytest.fixture(scope="session")
def simulated_rig():
    """A radar and a 1 m stereo pair that watch one person. The detector is the truth with MoveNet's kind of noise."""

    def build(seed=0, seconds=60, height=1.5, tilt=10.0, delay=0.08, rate=30, room=None, camera_baseline=1.0):
        room = replace(room or scenes.walking_about(seed, seconds), rig=Rig(radars=(Radar(height=height, tilt=tilt),)))
        camera = Transform.from_rpy((-0.2, 0.5, 1.3), (2, 8, -6))
        pair = StereoPair((LENS, LENS), Transform(np.eye(3), np.array([-camera_baseline, 0, 0])))
        times = np.arange(0, room.times[-1], 1 / rate)
        order = [KINECT.index(name if name in KINECT else "head") for name in COCO]
        truth = np.array([room.truth(t).people[0].positions[order] for t in times])
        optical = (camera @ OPTICAL_IN_CAMERA).inverse().apply(truth)

        # In each view: 1 cm afresh each frame, 2 cm that drifts over a third of a second, and one blunder in fifty.
        rng = np.random.default_rng(seed)
        fresh, slow, wild = rng.standard_normal((3, 2, *optical.shape))
        slow = gaussian_filter1d(slow, rate / 6, axis=1)
        errors = 0.01 * fresh + 0.02 * slow / slow.std() + 0.3 * wild * (rng.random((*wild.shape[:-1], 1)) < 0.02)
        pixels = np.stack([pair.project(view, optical + errors[view]) for view in range(2)])
        bearings = bearings_of(pair, np.concatenate([pixels, np.full_like(pixels[..., :1], 0.7)], axis=-1))
        observations = [
            Observation(t, 1, optical[frame].mean(0), bearings[:, frame, None], np.full((2, 3), 0.7), True)
            for frame, t in enumerate(times)
        ]

        def labels(placed=None):
            labeller = LiveLabeller(pair, placed)
            scenes = [scene for seen in observations for scene in labeller.step(seen.t, seen)]
            return [(scene.t + 100, person) for scene in scenes for person in scene.people]

        def clouds():
            return [Cloud(cloud.t + 100 + delay, cloud.points, cloud.frame_id) for cloud in room.clouds()]

        radar = room.rig.radars[0].pose
        return SimpleNamespace(
            radar=radar, camera=camera, pair=pair, truth=truth, observations=observations, labels=labels, clouds=clouds
        )

    return build
