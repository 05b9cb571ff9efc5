"""The package's Python interface, and replays with a rig's parameters."""

import json
import subprocess
import sys

import pytest

import mmkp_ros
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.perception.tuning import load_tuning


@pytest.fixture(scope="module")
def capture(shared_data):
    return shared_data.parent / "released" / "4cfc7ea" / "capture.bin"


def test_python_gives_what_the_command_gives(mmkp, capture):
    pipeline = mmkp_ros.Pipeline(mmkp_ros.load_rig(height=1.0))
    lines = [scene.to_json() for scene in pipeline.replay(mmkp_ros.read_clouds(str(capture)))]
    assert lines == mmkp("predict", capture, "--height", 1).stdout.splitlines()


def test_the_version_needs_no_heavy_import(mmkp):
    assert mmkp("--version").stdout == f"mmkp {mmkp_ros.__version__}\n"
    subprocess.run([sys.executable, "-c", "import sys, mmkp_ros; assert 'numpy' not in sys.modules"], check=True)


def test_a_parameter_file_tunes_a_replay(mmkp, capture, tmp_path):
    (path := tmp_path / "robot.yaml").write_text(
        "amcl: {ros__parameters: {height: 9}}\n"
        "/**: {ros__parameters: {use_sim_time: true, posture: {walking_speed: 0.4}}}\n"
        "hall: {fusion: {ros__parameters: {height: 1.0, window: 3}}}\n"
        "/**/pose: {ros__parameters: {posture.walking_speed: 3.0}}\n"
    )

    def postures(*options):
        lines = mmkp("predict", capture, *options).stdout.splitlines()
        return {person["posture"] for line in lines for person in json.loads(line)["people"]}

    assert postures("--height", 1) - postures("--params", path) == {"walking"}
    assert (load_tuning(path).height, load_tuning(path, height=2).height) == (1, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fusion: {ros__parameters: {traker: {still_speed: 0.2}}}", "did you mean 'tracker'"),
        ("fusion: {ros__parameters: {tracker: {still_sped: 0.2}}}", "did you mean 'still_speed'"),
        ("fusion: {ros_parameters: {height: 1}}", "write 'ros__parameters'"),
        ("height: 1", "expected a node's name"),
        ("/a/fusion: {ros__parameters: {height: 1}}\n/b/fusion: {ros__parameters: {height: 2}}", "several rigs"),
    ],
)
def test_a_wrong_parameter_file_is_refused_with_the_cause(tmp_path, text, cause):
    (path := tmp_path / "params.yaml").write_text(text)
    with pytest.raises(MmkpError, match=cause):
        load_tuning(path)
