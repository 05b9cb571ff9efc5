import json
import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

pytest.importorskip("rclpy")

from rclpy.serialization import serialize_message
from sensor_msgs.msg import PointCloud2

from mmkp_ros.core.joints import MRHKD, SIDES
from mmkp_ros.core.rig import load_rig
from mmkp_ros.datasets.labelled.store import read_recordings
from mmkp_ros.datasets.readers.bags import Bag
from mmkp_ros.msg import Sample, SkeletonArray
from mmkp_ros.nodes.support import messages
from mmkp_ros.perception.model import load_model
from mmkp_ros.radar.encoder import encode_frame

ROOT = Path(__file__).parents[2]


@pytest.fixture
def running(ros, tmp_path):
    """`mmkp run` for the length of a block, and then Ctrl-C."""

    @contextmanager
    def run(*arguments):
        program = [sys.executable, "-m", "mmkp_ros", *map(str, arguments), "--namespace", ros.namespace]
        with subprocess.Popen(program, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
            try:
                said = []
                assert any(said.append(line) or "Running" in line for line in process.stderr), said
                yield
            finally:
                process.send_signal(signal.SIGINT)
                said = process.communicate(timeout=120)[1]
        assert process.returncode == 0, said

    return run


@pytest.fixture
def record(ros, running, until, tmp_path):
    """Run a recording command, with a simulated rig publishing in place of the radar and stereo nodes."""

    def play(arguments, rig, placed=None):
        radar, camera = (f"{ros.namespace}/{frame}" for frame in ("radar", "rig" if placed else "camera"))
        clouds = [(c.t, 0, messages.cloud_message(messages.header(c.t, radar), c.points)) for c in rig.clouds()]
        labels = [(t, 1, messages.skeletons_message(messages.header(t, camera), [p])) for t, p in rig.labels(placed)]
        stream = [(topic, serialize_message(sent)) for _, topic, sent in sorted(clouds + labels, key=lambda m: m[:2])]
        with running(*arguments, "--nodes", "frames"):
            publishers = ros.speak(PointCloud2, "radar/points"), ros.speak(SkeletonArray, "stereo/skeletons")
            (file,) = (tmp_path / arguments[-1]).glob("*.mcap")
            # As fast as the recorder writes, and no faster.
            for first in range(0, len(stream), 50):
                size = file.stat().st_size
                for topic, data in stream[first : first + 50]:
                    publishers[topic].publish(data)
                    size += len(data)
                until(lambda size=size: file.stat().st_size >= size)
        for publisher in publishers:
            ros.user.destroy_publisher(publisher)

    return play


@pytest.mark.timeout(1500)
@pytest.mark.skipif(not find_spec("tensorflow"), reason="needs the train extra")
def test_the_tutorial_goes_from_cameras_to_a_model(
    shared_data, simulated_rig, command, mmkp, record, running, ros, until, tmp_path, monkeypatch
):
    page = (ROOT / "docs" / "tutorial.md").read_text().replace("config/", f"{ROOT}/config/")
    commands = [shlex.split(line) for line in re.findall(r"(?m)^mmkp (.*)", page)]
    chessboard, record_walk, place, record_person, build, preview, train, score, run = commands
    monkeypatch.chdir(tmp_path)
    command(*chessboard[:2], shared_data / "stereo" / "chessboard", *chessboard[4:])

    rig = simulated_rig(seed=0, seconds=120, rate=20, height=1.5, tilt=10, delay=0.08)
    record(record_walk, rig)
    command(*place)
    found = load_rig(tmp_path / "rig.yaml")
    camera, true = found.radars[0].pose.inverse() @ found.camera_pose, rig.radar.inverse() @ rig.camera
    assert np.linalg.norm(camera.translation - true.translation) < 0.03
    assert np.degrees(Rotation.from_matrix(camera.rotation @ true.rotation.T).magnitude()) < 1.5
    assert found.camera.radar_delay == pytest.approx(0.08, abs=0.01)
    assert found.radars[0].tilt == pytest.approx(10, abs=1.5)

    for number in (1, 2, 3):
        rig = simulated_rig(seed=number, seconds=20, rate=20, height=1.5, tilt=10, delay=0.08)
        record([*record_person[:-1], f"person{number}"], rig, found.camera_pose)
    command(*build)
    last = next(recording for recording in read_recordings(tmp_path / "room.h5") if recording.subject == "p3")
    whole = np.flatnonzero(last.valid.all(1))
    misses = last.joints[whole, MRHKD.index("left_knee")] - rig.truth[2 * whole, 13]
    assert (len(whole) > 150, np.linalg.norm(misses.mean(0)) < 0.04) == (True, True)
    command(*preview, "--seconds", 0.3)

    mmkp(*train, "--epochs", 2, cwd=tmp_path)
    scores = json.loads(command(*score, "--json", "--no-report").out)["scores"]
    assert scores["errors"]["mae"] < scores["mean_pose"]["mae"] / 3

    heard = ros.hear(SkeletonArray, "skeletons")
    with running(*run, "--nodes", "fusion,pose"):
        radar = ros.speak(PointCloud2, "radar/points")
        for cloud in rig.clouds()[:30]:
            radar.publish(messages.cloud_message(messages.header(cloud.t, f"{ros.namespace}/radar"), cloud.points))
        until(lambda: heard and heard[-1].skeletons)
    assert tuple(heard[-1].skeletons[0].joint_names) == load_model(tmp_path / "my-model").card.joints


@pytest.fixture
def devices(clip, detector, write_video, tmp_path):
    """The arguments for a replayed radar, and cameras that see a real person stand still for long."""
    left, right = (write_video(side, [clip.frames[0, view, ::2, ::2]] * 600, 5) for view, side in enumerate(SIDES))
    points = np.float32([[3.3, 0.1, -0.1, 0.5, 20], [3.4, 0.2, 0.2, 0.5, 20]])
    # The points vary, since clouds that only repeat count as a driver that is stuck.
    frames = (encode_frame(number, points + 0.01 * (number % 2)) for number in range(6000))
    (tmp_path / "radar.bin").write_bytes(b"".join(frames))
    rig = f"radars: [{{height: 1}}]\ncamera: {{position: [0, 0, 0.5], calibration: {clip.calibration}}}"
    (tmp_path / "rig.yaml").write_text(rig)
    return {"replay": "radar.bin", "rate": 23, "rig": "rig.yaml", "left": left, "right": right, "detector": detector}


def assert_gives_a_dataset(bag, command, clip):
    command("dataset", "build", bag, "-o", bag.with_suffix(".h5"), "--joints", "coco")
    (recording,) = read_recordings(bag.with_suffix(".h5"))
    knees = recording.joints[recording.valid[:, 13], 13]
    assert np.linalg.norm(np.median(knees, axis=0) - (0, 0, 0.5) - clip.reference[0, 8]) < 0.15


def test_run_records_stereo_skeletons_and_no_images(devices, running, ros, command, clip, until, tmp_path):
    heard = ros.hear(SkeletonArray, "stereo/skeletons")
    with running("run", *(f"--{name}={value}" for name, value in devices.items()), "--record", "bag"):
        until(lambda: len(heard) > 10)
    with Bag(tmp_path / "bag") as bag:
        assert "image" not in bag.listing()
    assert_gives_a_dataset(tmp_path / "bag", command, clip)


@pytest.mark.full_ros
def test_launch_syncs_and_records_with_ros2_bag(devices, ros, command, clip, until, tmp_path):
    pytest.importorskip("rosbag2_py")
    samples = ros.hear(Sample, "samples")
    given = devices | {"namespace": ros.namespace, "nodes": "radar frames stereo sync", "record": "bag"}
    arguments = [f"{name}:={value}" for name, value in given.items()]
    program = ["ros2", "launch", "mmkp_ros", "rig.launch.py", "stereo:=true", "record_images:=true", *arguments]
    with subprocess.Popen(program, cwd=tmp_path, stdin=subprocess.DEVNULL) as launch:
        try:
            until(lambda: samples and ros.user.count_subscribers("stereo/skeletons") == 2)
            samples.clear()
            until(lambda: len(samples) > 8)
        finally:
            launch.send_signal(signal.SIGINT)
    assert samples[-1].stereo.skeletons
    with Bag(tmp_path / "bag") as bag:
        assert "stereo/right/image_raw/compressed" in bag.listing()
    assert_gives_a_dataset(tmp_path / "bag", command, clip)
