import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from mmkp_ros.cli.main import build_app
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import Radar, Rig, save_rig
from mmkp_ros.radar.encoder import encode_frame

MOUNT = Radar(height=0.94)


def predict(*arguments):
    result = CliRunner().invoke(build_app(), ["predict", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def heads(lines, first=10):
    return np.array([[person["joints"]["head"] for person in line["people"]] for line in lines[first:]])


def seen_by(radar, recording, frames=range(100, 140)):
    """Real clouds in a radar's frame, with SNR in the tenths of a decibel that a capture holds."""
    clouds = []
    for i, frame in enumerate(frames):
        points = radar.pose.inverse().apply(recording.cloud(frame).points)
        points[:, 4] = points[:, 4].round(1)
        clouds.append(replace(recording.cloud(frame), t=1.7e9 + i / 10, points=points, frame_id=radar.name))
    return clouds


@pytest.fixture(scope="module")
def person(mars):
    return seen_by(MOUNT, mars[0])


@pytest.fixture(scope="module")
def capture(tmp_path_factory, person):
    path = tmp_path_factory.mktemp("predict") / "capture.bin"
    path.write_bytes(b"".join(encode_frame(number, cloud.points) for number, cloud in enumerate(person)))
    return path


@pytest.fixture(scope="module")
def expected(capture):
    return predict(capture, "--height", 0.94, "--rate", 10)[0]


def test_a_capture_gives_one_line_a_frame_with_the_person_in_it(expected, mars):
    assert [line["t"] for line in expected] == pytest.approx(np.arange(40) / 10)
    truth = mars[0].joints[110:140, mars[0].joint_names.index("head")]
    assert np.linalg.norm(heads(expected)[:, 0] - truth, axis=1).mean() < 0.3


def test_every_kind_of_recording_gives_the_same_people(tmp_path, person, expected, ti_bag, ros2_bag, transform):
    rows = (f"{i},{','.join(map(str, point))}" for i, cloud in enumerate(person) for point in cloud.points)
    (tmp_path / "points.txt").write_text("\n".join(["frame,x,y,z,velocity,snr", *rows]))
    mount = ("/tf_static", person[0].t, transform("rig", "radar", (0, 0, 0.94)))
    with_tf = ros2_bag(tmp_path / "bag", [mount] + [("/points", cloud.t + 0.02, cloud) for cloud in person])
    for arguments in (
        (tmp_path / "points.txt", "--height", 0.94, "--rate", 10),
        (ti_bag(tmp_path / "ti.bag", person), "--height", 0.94),
        (ti_bag(tmp_path / "older.bag", person, older=True), "--height", 0.94),
        (with_tf,),
    ):
        lines, _ = predict(*arguments)
        np.testing.assert_allclose(heads(lines), heads(expected), atol=2e-3)
    assert lines[3]["t"] == pytest.approx(person[3].t, abs=1e-5)


@pytest.mark.parametrize(
    "first", [15, pytest.param(10, marks=pytest.mark.xfail(strict=True, reason="without Doppler, it takes 13 frames"))]
)
def test_a_person_is_found_without_velocity_or_snr(tmp_path, person, expected, first):
    rows = (f"{i},{x},{y},{z}" for i, cloud in enumerate(person) for x, y, z in cloud.points[:, :3])
    (tmp_path / "bare.csv").write_text("\n".join(["frame,x,y,z", *rows]))
    lines, _ = predict(tmp_path / "bare.csv", "--height", 0.94, "--rate", 10)
    assert all(len(line["people"]) == 1 for line in lines[first:])
    assert np.linalg.norm(heads(lines, first) - heads(expected, first), axis=2).mean() < 0.3


def test_a_line_depends_on_no_later_frame(tmp_path, capture, expected):
    (tmp_path / "start.bin").write_bytes(capture.read_bytes()[: capture.stat().st_size // 2])
    lines, _ = predict(tmp_path / "start.bin", "--height", 0.94, "--rate", 10)
    assert len(lines) > 10
    assert lines == expected[: len(lines)]


def test_two_radars_of_a_rig_file_give_one_person(tmp_path, mars, ros2_bag, expected):
    rig = Rig(radars=(Radar(name="low", height=0.94), Radar(name="high", height=2, tilt=20, y=0.5, yaw=-10)))
    halves = [
        (f"/{radar.name}/points", cloud.t, replace(cloud, points=cloud.points[half::2]))
        for half, radar in enumerate(rig.radars)
        for cloud in seen_by(radar, mars[0])
    ]
    save_rig(rig, tmp_path / "rig.yaml")
    lines, _ = predict(ros2_bag(tmp_path / "bag", halves), "--rig", tmp_path / "rig.yaml")
    assert abs(len(lines) - len(expected)) <= 1
    assert np.linalg.norm(heads(lines)[-20:] - heads(expected)[-20:], axis=2).mean() < 0.15


def test_the_rate_comes_from_the_cfg_or_is_asked_for(shared_data, capture):
    with pytest.raises(MmkpError, match="give --rate"):
        predict(capture, "--height", 0.94)
    lines, _ = predict(capture, "--height", 0.94, "--cfg", shared_data / "uart" / "iwr6843_people_tracking.cfg")
    assert lines[1]["t"] == pytest.approx(0.055)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("iwr6843_sdk3_demo.dat", "no elevation"),
        ("iwr1443_sdk2_demo.dat", "no elevation"),
        ("iwr6843_no_points.dat", "guiMonitor"),
        ("iwr1642_people_counting_2d_52.bin", "overhead people counting"),
    ],
)
def test_flat_and_pointless_captures_are_refused_with_the_cause(shared_data, name, cause):
    with pytest.raises(MmkpError, match=f"{name}: .*{cause}"):
        predict(shared_data / "uart" / name, "--height", 1)


def test_without_a_height_nothing_is_assumed(tmp_path, capture):
    (tmp_path / "short.bin").write_bytes(capture.read_bytes()[:4000])
    with pytest.raises(MmkpError, match=r"short\.bin: .*--height"):
        predict(tmp_path / "short.bin", "--rate", 10)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not a capture"),
        (b"Dear reader,\n", "header"),
        (b"PK\x03\x04\0", "CSV"),
    ],
)
def test_foreign_files_are_refused(tmp_path, content, cause):
    (tmp_path / "input").write_bytes(content)
    with pytest.raises(MmkpError, match=f"input: .*{cause}"):
        predict(tmp_path / "input", "--height", 1)


def test_a_closed_pipe_ends_it_quietly(capture):
    command = [sys.executable, "-m", "mmkp_ros", "predict", capture, "--height=0.94", "--rate=10"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_mount_that_was_measured_is_told(tmp_path):
    mount = ["--height", "1.8", "--tilt", "12", "--seed", "77"]
    CliRunner().invoke(
        build_app(), ["simulate", "scene", "walk", str(tmp_path / "walk.bin"), "--seconds", "40", *mount]
    )
    lines, notes = predict(tmp_path / "walk.bin", "--rate", 10)
    assert lines[-1]["people"]
    height, _, sigma = notes.split("measured height")[1].split()[:3]
    assert abs(float(height) - 1.8) < 2 * float(sigma) < 0.55
