import json
import os

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import load_rig
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.transform import Transform
from mmkp_ros.datasets.readers.bags import BagWriter
from mmkp_ros.simulation.actor import Actor
from mmkp_ros.simulation.room import Room
from mmkp_ros.stereo.alignment.walk import align_by_walk
from mmkp_ros.stereo.cameras import OPTICAL_IN_CAMERA

RADAR = Transform.from_rpy((0, 0, 1.4), (0, 8, 0))
CAMERA = Transform.from_rpy((0.1, 0.4, 1.7), (1, 15, -5))
PLACES = np.array([[2, 1, 0.4], [2.2, -1, 1.5], [3.5, 0.2, 0.3], [4, 1.2, 1.6], [3, -1.3, 0.8], [2.5, 0, 1.9]])


@pytest.fixture
def reflectors(command, tmp_path):
    """`mmkp calibrate radar` on a file of these entries."""

    def run(entries, *options):
        (tmp_path / "reflectors.yaml").write_text(json.dumps({"reflectors": entries}))
        return command("calibrate", "radar", tmp_path / "reflectors.yaml", "--rig", tmp_path / "rig.yaml", *options)

    return run


def seen_by_both(places=PLACES):
    in_radar = RADAR.inverse().apply(places) + np.random.default_rng(0).normal(0, 0.005, places.shape)
    return [
        {"radar": a, "camera": b}
        for a, b in zip(in_radar.tolist(), CAMERA.inverse().apply(places).tolist(), strict=True)
    ]


def assert_places_the_camera(path):
    found = load_rig(path).camera_pose
    assert np.linalg.norm(found.translation - CAMERA.translation) < 0.03
    assert np.degrees(Rotation.from_matrix(found.rotation @ CAMERA.rotation.T).magnitude()) < 0.5


def test_reflectors_place_the_camera_and_the_rest_of_the_rig_file_stays(reflectors, tmp_path):
    own = "# the lab\nradars:\n  - height: 1.4  # by tape\n    tilt: 8\nzones:\n  bed: [[3, 0], [5, 1]]\n"
    (tmp_path / "rig.yaml").write_text(own)
    (tmp_path / "rig.yaml").chmod(0o600)
    assert "RMS: 0." in reflectors(seen_by_both()).out
    assert (tmp_path / "rig.yaml").read_text().startswith(own)
    assert (tmp_path / "rig.yaml").stat().st_mode & 0o777 == 0o600
    assert_places_the_camera(tmp_path / "rig.yaml")
    with pytest.raises(MmkpError, match="places the camera already"):
        reflectors(seen_by_both())


def test_reflectors_may_be_given_as_pixels(reflectors, clip, tmp_path):
    pair, optical = clip.pair.at_sizes([(1080, 1920)] * 2), (CAMERA @ OPTICAL_IN_CAMERA).inverse().apply(PLACES)
    entries = [
        {"radar": entry["radar"], "left": pair.project(0, point).tolist(), "right": pair.project(1, point).tolist()}
        for entry, point in zip(seen_by_both(), optical, strict=True)
    ]
    reflectors(entries, "--height", 1.4, "--tilt", 8, "--calibration", clip.calibration)
    assert_places_the_camera(tmp_path / "rig.yaml")
    assert load_rig(tmp_path / "rig.yaml").camera.calibration.samefile(clip.calibration)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        (seen_by_both(np.linspace((2, 0, 1), (4, 1, 1), 5)), "nearly on one line"),
        (seen_by_both()[:3], "at least 4"),
        ([*seen_by_both(), {"radar": [3, 0, 0], "camera": [3, 1, 0]}], "reflector 7 is"),
        ([*seen_by_both(), {"radar": [3, 0, 0], "camra": [3, 1, 0]}], "did you mean 'camera'"),
    ],
)
def test_bad_reflectors_write_no_rig(reflectors, tmp_path, entries, cause):
    with pytest.raises(MmkpError, match=cause):
        reflectors(entries, "--height", 1.4)
    assert not (tmp_path / "rig.yaml").exists()


@pytest.mark.skipif("MMKP_WALKS" not in os.environ, reason="slow, and the tutorial checks one walk; set MMKP_WALKS")
@pytest.mark.parametrize("seed", range(10, 10 + int(os.environ.get("MMKP_WALKS", 1))))
def test_a_walk_places_the_camera(simulated_rig, seed):
    """With -s it prints the figures of docs/stereo.md."""
    height, tilt, delay = [(1.5, 10, 0.08), (1.0, 0, 0.03), (2.0, 15, 0.15), (1.2, 5, -0.04)][seed % 4]
    rig = simulated_rig(seed, 120, height, tilt, delay)
    clouds, labels, true = rig.clouds(), rig.labels(), rig.radar.inverse() @ rig.camera
    for given in (None, height):
        fit = align_by_walk(clouds, labels, "bag", given)
        centimetres = 100 * np.linalg.norm(fit.camera.translation - true.translation)
        degrees = np.degrees(Rotation.from_matrix(fit.camera.rotation @ true.rotation.T).magnitude())
        milliseconds = 1e3 * abs(fit.delay - delay)
        print(f"seed {seed}, height {given}: {centimetres:.1f} cm, {degrees:.2f} degrees, {milliseconds:.1f} ms")
        assert (centimetres < (3 if given else 6), degrees < 1.5, milliseconds < 10) == (True, True, True)


def test_a_walk_along_one_line_is_refused(simulated_rig):
    actor = Actor(2, 0, 0, 1.75, 0).walk((4.5, 0), (2, 0), (4.5, 0), (2, 0), (4.5, 0), (2, 0), speed=1.0)
    rig = simulated_rig(rate=15, room=Room([actor.motion()]))
    with pytest.raises(MmkpError, match="one spot or one line"):
        align_by_walk(rig.clouds(), rig.labels(), "bag")


def test_real_exercises_on_one_spot_are_refused(mars):
    recording = mars[0]
    clouds = [Cloud(t, recording.cloud(frame).points) for frame, t in enumerate(recording.t)]
    labels = [(t, Skeleton(1, recording.joint_names, at)) for t, at in zip(recording.t, recording.joints, strict=True)]
    with pytest.raises(MmkpError, match="one spot or one line"):
        align_by_walk(clouds, labels, "bag")
    with pytest.raises(MmkpError, match="do the clocks agree"):
        align_by_walk(clouds, [(t + 3600, person) for t, person in labels], "bag")


def test_a_bag_without_skeletons_is_named_as_such(command, tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        bag.write_cloud("radar/points", Cloud(1.0, np.ones((3, 5), np.float32), "radar"))
    with pytest.raises(MmkpError, match=r"has no skeletons on stereo/skeletons.*radar/points"):
        command("calibrate", "radar", tmp_path / "bag", "--rig", tmp_path / "rig.yaml")


def test_a_walk_is_read_with_the_axes_and_snr_of_the_rig_file(command, tmp_path, monkeypatch):
    def first_point(clouds, *_):
        raise MmkpError(next(clouds).points[0].tolist())

    monkeypatch.setattr("mmkp_ros.datasets.walks.align_by_walk", first_point)
    with BagWriter(tmp_path / "bag") as bag:
        bag.write_cloud("radar/points", Cloud(1.0, np.float32([[1, 2, 3, 4, 50]]), "radar"))
    (tmp_path / "rig.yaml").write_text("radars: [{axes: ti, snr: tenths}]")
    with pytest.raises(MmkpError, match=r"\[2.0, -1.0, 3.0, 4.0, 5.0\]"):
        command("calibrate", "radar", tmp_path / "bag", "--rig", tmp_path / "rig.yaml")
