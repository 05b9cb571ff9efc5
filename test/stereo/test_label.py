import hashlib
import itertools
import json
import re
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import COCO
from mmkp_ros.core.transform import Transform
from mmkp_ros.stereo.alignment.rigid import fit_rigid
from mmkp_ros.stereo.body import ARMS, FLIP
from mmkp_ros.stereo.calibration import Calibration
from mmkp_ros.stereo.cameras import OPTICAL_IN_CAMERA, StereoPair
from mmkp_ros.stereo.live import LiveLabeller, LivePipeline
from mmkp_ros.stereo.movenet import LIGHTNING_SHA256, download
from mmkp_ros.stereo.offline import find_lag, label_observations, observe
from mmkp_ros.stereo.swaps import swap
from mmkp_ros.stereo.tracking import PersonTracker

LIMBS = np.array([0, 1, 2, 3, 6, 7, 8, 9])  # of the twelve body joints, each runs to the one two places on


def body_joints(lines):
    """(frames, 12, 3) from JSON lines, NaN where a joint is left out."""
    people = [(json.loads(line)["people"] or [{"joints": {}}])[0] for line in lines]
    return np.array([[person["joints"].get(name, [np.nan] * 3) for name in COCO[5:]] for person in people])


def timed(frames):
    return [(number / 30, frame) for number, frame in enumerate(frames)]


def measure(joints, reference):
    """In millimetres."""
    kept = np.isfinite(joints[..., 0])
    found, wanted = joints[kept], reference[: len(joints)][kept]
    return SimpleNamespace(
        kept=kept.mean(),
        error=1e3 * np.linalg.norm(found - wanted, axis=1).mean(),
        aligned=1e3 * np.linalg.norm(fit_rigid(found, wanted).apply(found) - wanted, axis=1).mean(),
        limb_sd=1e3 * np.nanstd(np.linalg.norm(joints[:, LIMBS] - joints[:, LIMBS + 2], axis=-1), axis=0).mean(),
    )


@pytest.fixture
def label(command, write_video, clip, detector):
    """`mmkp label` on lists of frames."""

    def run(*views, options=(), calibration=clip.calibration):
        videos = [write_video(name, frames) for name, frames in zip(("left", "right"), views, strict=False)]
        return command("label", *videos, "--calibration", calibration, "--detector", detector, "--passes", 1, *options)

    return run


@pytest.fixture
def offline(clip, detector):
    def run(frames, pair=clip.pair):
        scenes = label_observations(pair, observe(pair, timed(frames), detector, 1))
        return body_joints(scene.to_json() for scene in scenes)

    return run


@pytest.fixture(scope="module")
def real_observations(clip, detector):
    tracker = PersonTracker(clip.pair, detector)
    return [tracker.step(frame / 30, images) for frame, images in enumerate(clip.frames)]


def test_real_videos_meet_the_goal(shared_data, mmkp, detector, reference):
    left, right, calibration = (
        shared_data / "stereo/person" / name for name in ("left.mp4", "right.mp4", "stereo.yml")
    )
    result = mmkp("label", left, right, "--calibration", calibration, "--detector", detector, "--passes", 2)
    lines = result.stdout.splitlines()
    assert [json.loads(line)["t"] for line in lines] == pytest.approx(np.arange(100) / 60, abs=1e-6)
    assert len(result.stderr.splitlines()) == 1
    found = measure(body_joints(lines), reference)
    assert (found.error < 60, found.aligned < 47, found.limb_sd < 16, found.kept > 0.9) == (True,) * 4, found


def test_live_labels_come_once_for_each_frame_and_are_nearly_as_good(clip, real_observations):
    labeller = LiveLabeller(clip.pair)
    released = [labeller.step(seen.t, seen) for seen in real_observations]
    scenes = [scene for some in (*released, labeller.flush()) for scene in some]
    assert [len(some) for some in released] == [0] * 6 + [1] * 24
    assert [scene.t for scene in scenes] == [frame / 30 for frame in range(30)]
    found = measure(body_joints(scene.to_json() for scene in scenes), clip.reference)
    assert (found.aligned < 50, found.limb_sd < 22, found.kept > 0.9) == (True,) * 3, found


def test_a_stall_loses_nobody_and_a_clock_jump_no_frame(clip, detector):
    pipeline, times = LivePipeline(Calibration([clip.pair]), detector), [50.0, 50.1, 60.0, 1.0, 1.0]
    scenes = [scene for t in times for scene in pipeline.step(t, clip.frames[0])] + pipeline.flush()
    assert [scene.t for scene in scenes] == times
    assert [scene.people[0].id for scene in scenes[:3]] == [1, 1, 1]


def test_videos_of_unequal_length_are_labelled_as_far_as_both_go(label, clip):
    result = label(clip.frames[:8, 0], clip.frames[:5, 1])
    assert re.search("unequal length: .*right.avi is shorter", result.err)
    joints = body_joints(result.out.splitlines())
    assert len(joints) == 5
    assert measure(joints, clip.reference).error < 70


def test_a_video_that_started_late_is_brought_into_step(label, clip):
    result = label(clip.frames[:, 0], clip.frames[5:, 1])
    assert re.search("[456] frames earlier on the right", result.err)
    joints = body_joints(result.out.splitlines())
    assert len(joints) in (29, 30)
    assert np.isnan(joints[:4]).all()
    assert measure(joints, clip.reference).error < 65


def test_a_skew_of_one_frame_is_found_from_the_rays(clip, real_observations):
    pairs = itertools.pairwise(real_observations)
    skewed = [replace(seen, bearings=np.stack([seen.bearings[0], later.bearings[1]])) for seen, later in pairs]
    assert find_lag(clip.pair, timed(skewed)) == pytest.approx(-1 / 30)
    assert find_lag(clip.pair, timed(real_observations)) == 0


def test_a_slower_camera_is_paired_by_time_and_the_frames_between_are_interpolated(
    command, write_video, clip, detector
):
    videos = write_video("left", clip.frames[:13, 0]), write_video("right", clip.frames[:13:2, 1], 15)
    result = command("label", *videos, "--calibration", clip.calibration, "--detector", detector, "--passes", 1)
    assert "6 left and 0 right frames have no partner; the skew is 0 ms" in result.err
    lines = result.out.splitlines()
    assert [json.loads(line)["t"] for line in lines] == pytest.approx(np.arange(13) / 30, abs=1e-6)
    found = measure(body_joints(lines), clip.reference)
    assert (found.error < 65, found.kept > 0.9) == (True, True), found


def test_the_body_is_fitted_at_the_frames_own_times(simulated_rig):
    rig = simulated_rig(seed=1, seconds=6, camera_baseline=2.0)
    kept = np.flatnonzero(np.arange(len(rig.truth)) % 14 < 8)
    scenes = label_observations(rig.pair, [timed(rig.observations)[frame] for frame in kept], rig.camera)
    every = label_observations(rig.pair, timed(rig.observations), rig.camera)
    with_gaps, whole = (body_joints(scene.to_json() for scene in each) for each in (scenes, every))
    assert measure(with_gaps, rig.truth[kept, 5:]).error < measure(whole[kept], rig.truth[kept, 5:]).error + 4


def test_a_camera_may_hang_upside_down(offline, clip):
    lens, half_turn = clip.pair.lenses[1], Transform.from_rpy((0, 0, 0), (0, 0, 180))
    matrix = lens.matrix.copy()
    matrix[:2, 2] = np.subtract(lens.size, 1) - matrix[:2, 2]
    pair = StereoPair((clip.pair.lenses[0], replace(lens, matrix=matrix)), half_turn @ clip.pair.left_in_right)
    found = measure(
        offline([[left, right[::-1, ::-1].copy()] for left, right in clip.frames[:4]], pair), clip.reference
    )
    assert (found.error < 70, found.kept > 0.9) == (True, True), found


def test_one_side_by_side_video_gives_joints_in_the_rig(label, clip, tmp_path):
    (tmp_path / "rig.yaml").write_text("camera: {position: [0.5, 0, 2], rpy: [0, 20, 90]}")
    result = label(map(np.hstack, clip.frames[:3]), options=("--rig", tmp_path / "rig.yaml"))
    in_rig = Transform.from_rpy((0.5, 0, 2), (0, 20, 90)).apply(clip.reference)
    assert measure(body_joints(result.out.splitlines()), in_rig).error < 70


@pytest.mark.parametrize(
    ("views", "options", "cause"),
    [
        (lambda left, right: (right, left), (), "left and right cameras are swapped"),
        (lambda left, right: (left, right), ("--unit", "cm"), "person would be 0.01.* m tall; .* --unit"),
        (lambda left, right: (left[:, :480], right[:, :480]), (), "another resolution, 1080x1920.* are 360x480"),
        (lambda left, right: (left, np.roll(right, 90, axis=1)), (), "never at the same place"),
    ],
)
def test_views_that_contradict_the_calibration_print_nothing(label, clip, capfd, views, options, cause):
    with pytest.raises(MmkpError, match=cause):
        label(*views(*clip.frames[:3].swapaxes(0, 1)), options=options)
    assert not capfd.readouterr().out


def test_bad_files_are_named(command, write_video, clip, detector, tmp_path):
    fast = write_video("left", clip.frames[:3, 0])
    text = tmp_path / "notes.txt"
    text.write_text("hello")
    for left, right, model, cause in (
        (fast, fast, detector, "is given for both views"),
        (fast, tmp_path / "lost.mp4", detector, "lost.mp4: no such file"),
        (fast, text, detector, "notes.txt: not a video"),
        (fast, write_video("other", clip.frames[:3, 1]), text, "notes.txt: not a model"),
    ):
        with pytest.raises(MmkpError, match=cause):
            command("label", left, right, "--calibration", clip.calibration, "--detector", model)


def test_a_larger_bystander_in_one_view_is_ignored(offline, clip):
    bystander = cv2.resize(clip.frames[-1, 0, 80:480, 45:320], None, fx=1.6, fy=1.6)[:, ::-1]
    wide = replace(clip.pair.lenses[1], size=(360 + bystander.shape[1], 640))
    frames = [[left, np.hstack([right, bystander])] for left, right in clip.frames[:4]]
    found = measure(offline(frames, replace(clip.pair, lenses=(clip.pair.lenses[0], wide))), clip.reference)
    assert (found.error < 70, found.kept) == (True, 1), found


@pytest.mark.parametrize("parts", [(False, True, False), (False, False, True), (True, True, True)])
def test_a_detector_that_mostly_confuses_left_and_right_is_overruled(clip, real_observations, parts):
    def confused(frame, seen):
        return replace(seen, bearings=swap(seen.bearings, np.outer([frame > 8, True], parts)[:, None]))

    scenes = label_observations(clip.pair, timed(itertools.starmap(confused, enumerate(real_observations))))
    assert measure(body_joints(scene.to_json() for scene in scenes), clip.reference).error < 60


def test_nobody_is_labelled_once_the_person_has_gone(offline, clip):
    floor = [cv2.resize(image[440:], (360, 640)) for image in clip.frames[0]]
    joints = offline([*clip.frames[:5], *[floor] * 6])
    assert np.isfinite(joints[:5]).all()
    assert np.isnan(joints[5:]).all()


def test_cameras_12_cm_apart_get_their_depth_from_the_images(offline, clip):
    """The right view is made from the left one, with the depth of the reference's nearest joints."""
    lens, frames = clip.pair.lenses[0], []
    pair = StereoPair((lens, lens), Transform(np.eye(3), np.array([-0.12, 0, 0])))
    rows, columns = np.mgrid[:640, :360].astype(np.float32)
    for left, joints in zip(clip.frames[:8, 0], OPTICAL_IN_CAMERA.inverse().apply(clip.reference), strict=False):
        x, y = pair.project(1, joints).T
        weights = ((columns[4::8, 4::8, None] - x) ** 2 + (rows[4::8, 4::8, None] - y) ** 2 + 25) ** -2
        disparity = cv2.resize(
            np.float32(weights @ (0.12 * lens.matrix[0, 0] / joints[:, 2]) / weights.sum(-1)), (360, 640)
        )
        frames.append([left, cv2.remap(left, columns + disparity, rows, cv2.INTER_LINEAR)])
    found = measure(offline(frames, pair), clip.reference)
    assert (found.error < 80, found.kept > 0.8) == (True, True), found


@pytest.mark.parametrize("live", [False, True], ids=["offline", "live"])
def test_swaps_are_mended_and_hidden_joints_are_left_out(simulated_rig, live):
    rig = simulated_rig(seed=1, seconds=12, camera_baseline=2.0)
    for seen in rig.observations[60:75]:
        seen.bearings[1] = seen.bearings[1][:, FLIP]
    for seen in rig.observations[120:200]:
        seen.bearings[..., ARMS, :] = seen.bearings[..., FLIP[ARMS], :]
    for seen in rig.observations[280:340]:
        seen.bearings[0, :, COCO.index("left_wrist"), 3] = 0
    if live:
        labeller = LiveLabeller(rig.pair, rig.camera)
        scenes = [scene for seen in rig.observations for scene in labeller.step(seen.t, seen)] + labeller.flush()
    else:
        scenes = label_observations(rig.pair, timed(rig.observations), rig.camera)
    joints, truth = body_joints(scene.to_json() for scene in scenes), rig.truth[:, 5:]
    assert len(joints) == len(truth)
    for frames in (slice(None), slice(60, 75), slice(120, 200)):
        found = measure(joints[frames], truth[frames])
        assert (found.error < 65, found.kept > 0.9) == (True, True), found
    assert np.isnan(joints[298:322, COCO[5:].index("left_wrist")]).all()


def test_a_download_is_kept_only_if_it_matches_its_checksum(tmp_path):
    published, cached = tmp_path / "published", tmp_path / "cache" / "model.tflite"
    published.write_bytes(b"weights")
    checksum = hashlib.sha256(b"weights").hexdigest()
    with pytest.raises(MmkpError, match="does not match its checksum"):
        download(published.as_uri(), "0" * 64, cached)
    assert not cached.exists()
    assert download(published.as_uri(), checksum, cached).read_bytes() == b"weights"
    published.unlink()
    assert download(published.as_uri(), checksum, cached) == cached
    with pytest.raises(MmkpError, match="cannot be downloaded"):
        download(published.as_uri(), "0" * 64, cached)


def test_the_pinned_checksum_is_that_of_googles_file(detector):
    assert hashlib.sha256(detector.read_bytes()).hexdigest() == LIGHTNING_SHA256
