import json
import resource
import signal
import subprocess
import sys
import time
from dataclasses import replace

import h5py
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from mmkp_ros.cli.main import build_app
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import BODY as BODY_JOINTS
from mmkp_ros.core.joints import COCO, KINECT, MRHKD
from mmkp_ros.core.rig import Camera, Radar, Rig, save_rig
from mmkp_ros.core.skeleton import Scene, Skeleton
from mmkp_ros.datasets.labelled import labelling
from mmkp_ros.datasets.labelled.motion import CATEGORIES, motion_categories
from mmkp_ros.datasets.labelled.splits import split_by_subject
from mmkp_ros.datasets.labelled.store import read_recordings, write_dataset
from mmkp_ros.datasets.readers.bags import BagWriter
from mmkp_ros.datasets.readers.messages import SAMPLE, cloud_message, header, make, skeletons_message

RIG = Rig(radars=(Radar(height=1.5, tilt=10),), camera=Camera(position=(0, 0.3, 1.2), rpy=(0, 5, 3), radar_delay=0.08))
BODY = np.random.default_rng(0).uniform((-0.2, -0.2, 0.1), (0.2, 0.2, 1.7), (len(COCO), 3))


def body_at(t):
    return BODY + np.array([2.0, 0.5 * (t - 100) - 1, 0])


def cloud_at(t):
    """The joints as the radar sees them, stamped late."""
    points = np.column_stack([RIG.radars[0].pose.inverse().apply(body_at(t)), np.zeros(17), np.full(17, 12)])
    return Cloud(t + RIG.camera.radar_delay, points.astype(np.float32), "radar")


def one_person(t):
    return [Skeleton(1, COCO, body_at(t))]


def record(path, people=one_person, rig=RIG, frame="rig", seconds=4, start=100, camera_clock=0):
    """A radar at 10 Hz, and cameras at 30 Hz out of step with it."""
    with BagWriter(path) as writer:
        if rig:
            writer.write_rig(rig, 0)
        for tick in range(30 * seconds):
            t = start + tick / 30
            writer.write_scene("stereo/skeletons", Scene(t + camera_clock, people(t)), frame)
            if tick % 3 == 0:
                writer.write_cloud("radar/points", cloud_at(t + 0.01))
    return path


def dataset(*arguments):
    result = CliRunner().invoke(build_app(), ["dataset", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def built(bag, *options):
    dataset("build", bag, "-o", bag.parent / "built.h5", "--overwrite", *options)
    (recording,) = read_recordings(bag.parent / "built.h5")
    return recording


def assert_labels_lie_on_points(recording):
    assert recording.valid.all()
    np.testing.assert_allclose(recording.joints.reshape(-1, 3), recording.points[:, :3], atol=1e-5)


def test_labels_are_taken_at_the_radars_instant_in_the_rig(tmp_path):
    recording = built(record(tmp_path / "bag"), "--joints", "coco")
    assert (len(recording), recording.rig) == (40, RIG)
    assert_labels_lie_on_points(recording)


def test_the_file_opens_with_h5py_alone_and_holds_the_papers_keypoints(tmp_path):
    built(record(tmp_path / "bag"), "--subject", "Anna")
    with h5py.File(tmp_path / "built.h5") as file:
        group = file["recordings/000000"]
        joints = dict(zip(group.attrs["joint_names"], group["joints"][0], strict=True))
        assert (file.attrs["version"], group.attrs["subject"], tuple(joints)) == (1, "anna", BODY_JOINTS)
        assert json.loads(group.attrs["rig"])["radars"][0]["height"] == 1.5
        assert group["motion"].shape == (group["offsets"][-1],) == (40 * 17,)
    np.testing.assert_allclose(joints["head"], (joints["left_ear"] + joints["right_ear"]) / 2, atol=1e-6)
    girdles = [position for name, position in joints.items() if name.endswith(("shoulder", "hip"))]
    np.testing.assert_allclose(joints["torso"], np.mean(girdles, axis=0), atol=1e-6)


def test_doubtful_joints_and_crowded_or_empty_moments_are_masked(tmp_path):
    def people(t):
        earless = [Skeleton(1, COCO[:3] + COCO[4:], np.delete(body_at(t), 3, axis=0))]
        return [one_person(t), earless, one_person(t) * 2, []][int(t - 100 + 1e-6)]

    recording = built(record(tmp_path / "bag", people), "--joints", "mrhkd")
    masked = [{name for name, ok in zip(MRHKD, valid, strict=True) if not ok} for valid in recording.valid]
    assert masked == [set()] * 10 + [{"left_ear", "head"}] * 10 + [set(MRHKD)] * 20
    assert not recording.joints[~recording.valid].any()


def test_a_bag_recorded_before_calibration_needs_and_uses_the_rig_file(tmp_path):
    def in_camera(t):
        return [Skeleton(1, COCO, RIG.camera.pose.inverse().apply(body_at(t)))]

    bag = record(tmp_path / "bag", in_camera, rig=None, frame="camera")
    with pytest.raises(MmkpError, match=r"frame 'camera'.*mmkp calibrate radar"):
        built(bag, "--height", 1.5)
    save_rig(RIG, tmp_path / "rig.yaml")
    assert_labels_lie_on_points(built(bag, "--rig", tmp_path / "rig.yaml", "--joints", "coco"))


def test_samples_and_tf_are_enough(tmp_path, ros2_bag, transform):
    entries = [("/tf_static", 100, transform("rig", "radar", (0, 0, 1.5), (0, 10, 0)))]
    for t in 100 + np.arange(20) / 10:
        pair = {"cloud": cloud_message(cloud_at(t)), "stereo": skeletons_message(Scene(t, one_person(t)), "rig")}
        entries.append(("/samples", t, make(SAMPLE, header=header(t, "radar"), **pair)))
    recording = built(ros2_bag(tmp_path / "bag", entries), "--joints", "coco")
    assert recording.rig.radars == RIG.radars
    assert_labels_lie_on_points(recording)


def test_a_bag_that_cannot_give_a_dataset_says_why_and_leaves_no_file(tmp_path, ros2_bag, clouds):
    guesses = ("/skeletons", 1, skeletons_message(Scene(1, one_person(1)), "rig"))
    bags = {
        "no skeletons on stereo/skeletons.*/points, /skeletons": ros2_bag(
            tmp_path / "a", [("/points", 1, clouds[0]), guesses]
        ),
        "where the radar stood": record(tmp_path / "b", rig=None, seconds=1),
        "never saw exactly one person": record(tmp_path / "c", lambda t: [], seconds=1),
        "from every radar point.*y 0.7.*y -0.7": record(tmp_path / "e", lambda t: one_person(t + 3), seconds=1),
        "one clock": record(tmp_path / "d", seconds=1, camera_clock=3600),
    }
    for cause, bag in bags.items():
        with pytest.raises(MmkpError, match=f"{bag}: .*{cause}"):
            built(bag)
    assert sorted(path.name for path in tmp_path.iterdir()) == list("abcde")


def test_a_bag_cut_off_gives_the_frames_before_the_cut(tmp_path):
    whole, file = built(record(tmp_path / "bag")), tmp_path / "bag" / "bag_0.mcap"
    (tmp_path / "bag" / "metadata.yaml").unlink()
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 5])
    cut = built(tmp_path / "bag")
    assert 20 < len(cut) < 30
    np.testing.assert_array_equal(cut.joints[:20], whole.joints[:20])


def test_the_size_of_the_pieces_changes_nothing(tmp_path, monkeypatch):
    def columns():
        built(tmp_path / "bag")
        with h5py.File(tmp_path / "built.h5") as file:
            return {name: column[:] for name, column in file["recordings/000000"].items()}

    record(tmp_path / "bag")
    at_once = columns()
    monkeypatch.setattr(labelling, "PIECE_FRAMES", 7)
    np.testing.assert_equal(columns(), at_once)


def test_motion_categories():
    fast, steady, passing, blind = [2, 0, 1, 1.0, 9], [3, 0, 1, 0.1, 9], [4, 1, 1, 0.0, 9], [1, 0, 1, np.nan, 9]
    points = np.array([steady] * 19 + [fast, steady, passing, blind])
    last = motion_categories(np.arange(20) / 10, points, np.append(np.arange(20), 23))[-4:]
    assert [CATEGORIES[i] for i in last] == ["dynamic", "sustained_micro_motion", "brief_micro_motion", "unknown"]


def test_subjects_split_70_20_10_and_of_a_few_all_but_one_are_trained_on():
    assert np.sum(list(split_by_subject(dict.fromkeys("abcdefghij", 100)).values()), axis=0).tolist() == [7, 2, 1]
    shares = split_by_subject({"a": 10, "b": 500, "c": 20})
    assert [shares[name].tolist() for name in "abc"] == [[0, 0, 1], [0.85, 0.15, 0], [0.85, 0.15, 0]]
    assert split_by_subject({"a": 10, "b": 500, "c": 0})["a"].tolist() == [0.7, 0.2, 0.1]


def test_too_few_subjects_split_by_time_and_merging_more_splits_by_subject(tmp_path):
    bags = [record(tmp_path / name, start=100 + i, seconds=2) for i, name in enumerate(("a1", "a2", "b", "c"))]
    said = dataset("build", *bags[:3], "-o", tmp_path / "ab.h5", *(f"--subject={name}" for name in "aAb"))
    assert "too few subjects (2)" in said
    assert [r.part.tolist() for r in read_recordings(tmp_path / "ab.h5")] == [[0] * 14 + [1] * 4 + [2] * 2] * 3

    dataset("build", bags[3], "-o", tmp_path / "c.h5", "--subject", "c")
    said = dataset("merge", tmp_path / "ab.h5", tmp_path / "c.h5", tmp_path / "c.h5", "-o", tmp_path / "all.h5")
    assert "there already" in said
    assert "split 64/11/25 by subject" in said
    parts = [(r.subject, *set(r.part.tolist())) for r in read_recordings(tmp_path / "all.h5")]
    assert parts == [("a", 0, 1), ("a", 0, 1), ("b", 0, 1), ("c", 2)]


def test_info_summarises_and_warns_of_labels_that_miss_the_points(tmp_path):
    built(record(tmp_path / "bag"), "--subject", "[red]anna")
    said = dataset("info", tmp_path / "built.h5")
    assert said.splitlines()[1].split() == ["[red]anna", "1", "0.1", "40", "17", "28", "8", "4"]
    assert "from every radar point" not in said
    (recording,) = read_recordings(tmp_path / "built.h5")
    write_dataset(tmp_path / "off.h5", [replace(recording, joints=recording.joints + np.float32([0, 1.5, 0]))])
    assert "from every radar point" in dataset("info", tmp_path / "off.h5")


def test_a_clock_that_goes_back_starts_another_recording(tmp_path, shared_data):
    dataset("build", shared_data.parent / "inputs" / "clock_back_bag", "-o", tmp_path / "back.h5")
    recordings = read_recordings(tmp_path / "back.h5")
    assert (len(recordings), sum(r.valid.any(axis=1).sum() for r in recordings)) == (2, 300)


def test_one_wild_stamp_costs_one_frame(tmp_path):
    with BagWriter(tmp_path / "bag") as writer:
        writer.write_rig(RIG, 0)
        for tick, t in enumerate(100 + np.arange(30) / 10):
            writer.write_scene("stereo/skeletons", Scene(t, one_person(t)), "rig")
            writer.write_cloud("radar/points", replace(cloud_at(t), t={10: 5.0, 20: 900.0}.get(tick, t + 0.08)))
    assert len(built(tmp_path / "bag")) == 28


def test_a_subject_that_is_not_text_is_refused(tmp_path):
    with pytest.raises(MmkpError, match=r"--subject 'ren\?'"):
        built(record(tmp_path / "bag", seconds=1), "--subject", b"ren\xe9".decode(errors="surrogateescape"))


def test_preview_animates_the_stretch_asked_for(tmp_path):
    built(record(tmp_path / "bag"))
    dataset("preview", tmp_path / "built.h5", "-o", tmp_path / "a.gif", "--start", 1.95, "--seconds", 0.5)
    with Image.open(tmp_path / "a.gif") as animation:
        assert animation.n_frames == 5
    with pytest.raises(MmkpError, match="did you mean 'bag'"):
        dataset("preview", tmp_path / "built.h5", "-o", tmp_path / "b.gif", "--recording", "bags")


def test_mars_is_stored_without_loss(tmp_path, mars):
    write_dataset(tmp_path / "mars.h5", mars[:2])
    for stored, original in zip(read_recordings(tmp_path / "mars.h5"), mars[:2], strict=True):
        np.testing.assert_equal(vars(stored), vars(original))


def test_importing_the_mmpose_nlp_files(tmp_path, shared_data):
    dataset("import", shared_data / "mmpose-nlp", "-o", tmp_path / "nlp.h5")
    recordings = read_recordings(tmp_path / "nlp.h5")
    assert (len(recordings), sum(map(len, recordings))) == (88 + 7, 14_120 + 1_166)
    assert sum(len(recording.frames_in("test")) for recording in recordings) == 1_166
    mean = dict(zip(KINECT, np.concatenate([r.joints for r in recordings]).mean(axis=0), strict=True))
    assert abs(mean["left_foot"][2]) < 0.1 < 1.3 < mean["head"][2]
    assert mean["left_shoulder"][1] < mean["right_shoulder"][1]


def test_mmfi_gives_each_label_its_own_radar_frame_and_none_from_the_future(tmp_path):
    folder = tmp_path / "E01" / "S05" / "A01"
    (folder / "mmwave").mkdir(parents=True)
    np.save(folder / "ground_truth.npy", np.tile(np.linspace((0.1, -0.7, 3), (0.1, 0.8, 3), 17), (9, 1, 1)))
    for label in range(9):
        window = [[3, 0.1, 0.2, 10 + frame, -0.6] for frame in range(label - 2, label + 3)]
        np.array(window).tofile(folder / "mmwave" / f"frame{label + 1:03}.bin")
    dataset("import", tmp_path, "-o", tmp_path / "mmfi.h5")
    (recording,) = read_recordings(tmp_path / "mmfi.h5")
    assert (recording.subject, set(recording.part), recording.offsets[3]) == ("S05", {2}, 0)
    for frame in range(3, 9):
        np.testing.assert_allclose(recording.cloud(frame).points, [[3, -0.1, 0.85, -0.6, 10 + frame]], atol=1e-6)
    np.testing.assert_allclose(recording.joints[0, 0], [2.94, 0.03, 1.53], atol=1e-6)
    (folder / "mmwave" / "frame004.bin").write_bytes(b"cut")
    with pytest.raises(MmkpError, match=r"frame004\.bin: damaged"):
        read_recordings(tmp_path)


def test_damaged_newer_and_foreign_files_are_refused(tmp_path):
    recording, path = built(record(tmp_path / "bag")), tmp_path / "built.h5"
    good = path.read_bytes()

    def refused(cause):
        with pytest.raises(MmkpError, match=rf"built\.h5: .*{cause}"):
            read_recordings(path)
        path.write_bytes(good)

    path.write_text("frame,x,y,z")
    refused("not a dataset file")
    path.write_bytes(good[: len(good) // 2])
    refused("cut off")
    with h5py.File(path) as file:
        start = file["recordings/000000/points"].id.get_chunk_info(0).byte_offset + 50
    path.write_bytes(good[:start] + b"oops" + good[start + 4 :])
    refused("damaged")
    with h5py.File(path, "r+") as file:
        file.attrs["version"] = 2
    refused("version 2")
    write_dataset(path, [replace(recording, joints=recording.joints * np.nan)], overwrite=True)
    refused("not finite")
    write_dataset(path, [replace(recording, joints=recording.joints * 1000)], overwrite=True)
    refused("millimetres")
    for points, cause in ((50_000, "limit of 40000 points"), (40_000_000, "limit of 100 times")):
        with h5py.File(path, "r+") as file:
            file["recordings/000000/points"].resize(points, axis=0)
            file["recordings/000000/offsets"][-1] = points
        refused(cause)


@pytest.mark.parametrize("room", [1_000, 30_000])
def test_a_full_disk_is_one_message_and_keeps_the_earlier_file(tmp_path, mmkp, room):
    bag, output = record(tmp_path / "bag"), tmp_path / "out.h5"
    output.write_text("earlier")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    result = mmkp("dataset", "build", bag, "-o", output, "--overwrite", fails=True, preexec_fn=limit)
    assert (result.returncode, result.stderr) == (1, f"mmkp: {output}: could not be written: File too large\n")
    assert (sorted(tmp_path.iterdir()), output.read_text()) == ([bag, output], "earlier")


def test_ctrl_c_leaves_nothing_behind(tmp_path, shared_data):
    command = [sys.executable, "-m", "mmkp_ros", "dataset", "import", shared_data / "mars", "-o", tmp_path / "out.h5"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(file.stat().st_size > 1e6 for file in tmp_path.glob(".*/out.h5")):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert not list(tmp_path.iterdir())
