"""`mmkp demo`, unattended."""

import json
import re
import subprocess
import sys
import urllib.request

import pytest
from PIL import Image

from mmkp_ros.core.cloud import Cloud, no_points
from mmkp_ros.datasets.clips import simulated_clip
from mmkp_ros.datasets.readers.bags import Bag
from mmkp_ros.msg import SkeletonArray
from mmkp_ros.simulation.room import Room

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


def test_the_view_is_waited_for_and_says_that_it_is_simulated(tmp_path):
    with subprocess.Popen([*DEMO, "--view", "--seconds", "1"], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as demo:
        try:
            url = next(found[0] for line in demo.stderr if (found := re.search(r"http://\S+", line)))
            with pytest.raises(subprocess.TimeoutExpired):
                demo.wait(3)
            assert not (tmp_path / "mmkp-demo" / "demo.gif").exists()
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/state") as answer:
                first = json.load(answer)
            assert (first["title"], first["status"]) == ("Simulated room, simulated radar", "Waiting for radar frames")
            assert "frame 10 of 10" in demo.stderr.read()
            assert demo.wait() == 0
        finally:
            demo.kill()


def test_the_simulation_lasts_as_long_as_is_asked(monkeypatch):
    monkeypatch.setattr(Room, "clouds", lambda room: (Cloud(t, no_points()) for t in room.times))
    clip = simulated_clip(60)
    assert len(clip.clouds) == 60 * clip.rate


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
