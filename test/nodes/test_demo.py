"""`mmkp demo`, unattended."""

import json
import sys

import pytest
from PIL import Image

from mmkp_ros.datasets.readers.bags import Bag
from mmkp_ros.msg import SkeletonArray

DEMO = (sys.executable, "-m", "mmkp_ros", "demo")


def test_it_leaves_a_bag_and_an_animation_and_keeps_earlier_ones(mmkp, tmp_path):
    (tmp_path / "mmkp-demo").mkdir()
    result = mmkp("demo", "--seconds", 3, cwd=tmp_path)
    assert result.stdout.split() == ["mmkp-demo-2/bag", "mmkp-demo-2/demo.gif"]
    assert "Simulated" in result.stderr
    assert "frame 30 of 30" in result.stderr
    with Image.open(tmp_path / "mmkp-demo-2" / "demo.gif") as animation:
        assert animation.n_frames == 30
    lines = mmkp("predict", tmp_path / "mmkp-demo-2" / "bag").stdout.splitlines()
    assert len(lines) == 30
    assert json.loads(lines[-1])["people"]


def test_a_recording_plays_beside_a_running_rig_and_ctrl_c_keeps_the_bag(spawn, user, frames, until, tmp_path):
    (tmp_path / "capture.bin").write_bytes(b"".join(frames))
    user.node.create_publisher(SkeletonArray, "/skeletons", 1)
    demo = spawn(*DEMO, "--recording", "capture.bin", "--height", 0.94, "--rate", 10, "--seconds", 40)
    theirs = user.hear(SkeletonArray, f"/demo_{demo.pid}/skeletons")
    until(lambda: theirs and theirs[-1].skeletons)
    assert demo.stop() == 130
    with Bag(tmp_path / "mmkp-demo" / "bag") as bag:
        assert bag.count(f"/demo_{demo.pid}/skeletons") >= 1


def test_a_recording_that_cannot_give_pose_fails_with_the_cause(mmkp, shared_data, tmp_path):
    flat = ("--recording", shared_data / "uart" / "iwr6843_sdk3_demo.dat", "--height", 1, "--seconds", 1)
    assert "no elevation" in mmkp("demo", *flat, fails=True, cwd=tmp_path).stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--height", 1], "describe a --recording"), (["--recording", "absent.bin"], "absent.bin")],
)
def test_bad_input_gets_one_line_and_writes_nothing(mmkp, tmp_path, arguments, words):
    (line,) = mmkp("demo", *arguments, fails=True, cwd=tmp_path).stderr.splitlines()
    assert words in line
    assert not any(tmp_path.iterdir())
