"""Datasets from a recording and a file of skeletons."""

import random

import numpy as np
import pytest
from typer.testing import CliRunner

from mmkp_ros.cli.main import build_app
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import COCO, joint_name
from mmkp_ros.core.rig import Camera, Radar, Rig, save_rig
from mmkp_ros.core.skeleton import Scene, Skeleton
from mmkp_ros.datasets.labelled.pose_files import PoseFile, PoseFormat
from mmkp_ros.datasets.labelled.pose_writers import WRITERS
from mmkp_ros.datasets.labelled.store import read_recordings

BODY = np.random.default_rng(0).uniform((-0.2, -0.2, 0.1), (0.2, 0.2, 1.7), (len(COCO), 3))
TIMES = 100 + np.arange(20) / 10


def body_at(t):
    return BODY + np.array([2.0, 0.5 * (t - 100) + 0.5, 0])


def scenes(offset=0.0, change=lambda joints: joints):
    return [Scene(t + offset, [Skeleton(1, COCO, change(body_at(t)))]) for t in 99.99 + np.arange(62) / 30]


def written(path, content):
    path.write_text("".join(f"{line}\n" for line in WRITERS[path.suffix[1:]](content, COCO)))
    return path


@pytest.fixture
def build(tmp_path):
    """The radar, 1 m high, sees one point at each joint."""
    rows = [f"{t:.1f},{x},{y},{z - 1},0.2,12" for t in TIMES for x, y, z in body_at(t)]
    (tmp_path / "radar.csv").write_text("\n".join(["t,x,y,z,velocity,snr", *rows]))

    def run(labels, *options):
        arguments = [tmp_path / "radar.csv", "--labels", labels, "--height", 1, "-o", tmp_path / "out.h5", *options]
        result = CliRunner().invoke(build_app(), ["dataset", "build", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        (recording,) = read_recordings(tmp_path / "out.h5")
        assert recording.valid.all()
        assert recording.joint_names == (*COCO, "head", "pelvis", "chest")
        np.testing.assert_allclose(recording.joints[:, :17].reshape(-1, 3), recording.points[:, :3], atol=1e-3)

    return run


@pytest.mark.parametrize("form", WRITERS)
def test_each_form_on_its_own_clock(build, tmp_path, form):
    labels = written(tmp_path / f"labels.{form}", scenes(-99.99))
    with pytest.raises(MmkpError, match=r"give --pose-offset 100\.000"):
        build(labels)
    build(labels, "--pose-offset", 99.99)


def test_labels_in_the_cameras_frame_as_mmkp_label_writes_them(build, tmp_path):
    rig = Rig(radars=(Radar(height=1),), camera=Camera(position=(0, 0.3, 1.2), rpy=(0, 5, 3)))
    save_rig(rig, tmp_path / "rig.yaml")
    labels = written(tmp_path / "labels.jsonl", scenes(change=rig.camera.pose.inverse().apply))
    with pytest.raises(MmkpError, match=r"below the floor.*--pose-frame"):
        build(labels)
    build(labels, "--pose-frame", "camera", "--rig", tmp_path / "rig.yaml")


def test_an_array_in_millimetres_and_optical_axes_about_the_radar(build, tmp_path):
    def save(times):
        x, y, z = 1000 * np.array([body_at(t) for t in times]).transpose(2, 0, 1)
        np.save(tmp_path / "labels.npy", np.stack([-y, 1000 - z, x], axis=-1))

    save(TIMES)
    needed = {
        "--pose-joints": ("--pose-joints", "coco"),
        "millimetres; give its unit with --pose-unit": ("--pose-unit", "mm"),
        "from every radar point.*--pose-axes": ("--pose-axes", "right,down,forward", "--pose-frame", "radar"),
    }
    options = []
    for cause, cure in needed.items():
        with pytest.raises(MmkpError, match=cause):
            build(tmp_path / "labels.npy", *options)
        options += cure
    build(tmp_path / "labels.npy", *options)
    save(100 + np.arange(60) / 30)
    with pytest.raises(MmkpError, match=r"60 frames to the radar's 20.*--pose-rate"):
        build(tmp_path / "labels.npy", *options, "--overwrite")
    build(tmp_path / "labels.npy", *options, "--pose-rate", 30, "--overwrite")


def test_a_table_as_a_spreadsheet_saves_it(build, tmp_path):
    titles = [f"{name.title().replace('_', '')}.{axis} (cm)" for name in COCO for axis in "XYZ"]
    rows = [[1000 * t, *100 * body_at(t).ravel()] for t in TIMES]
    lines = [
        "Trial 3;;;",
        ";".join(["Time (ms)", *titles]),
        *(";".join(map(str, row)).replace(".", ",") for row in rows),
        ";;;",
    ]
    (tmp_path / "labels.csv").write_text("\r\n".join(lines), "utf-8-sig")
    build(tmp_path / "labels.csv")


def table(path, title, stamps, times=TIMES, units=None):
    header = [title, *(f"{name}_{axis}" for name in COCO for axis in "xyz")]
    rows = [[stamp, *(1000 if units else 1) * body_at(t).ravel()] for stamp, t in zip(stamps, times, strict=True)]
    path.write_text("\n".join(",".join(map(str, row)) for row in [header, *([units] if units else []), *rows]))
    return path


@pytest.mark.parametrize(
    ("title", "stamps", "units", "offset"),
    [
        ("timestamp", [1_700_000_000_000 + 100 * n for n in range(20)], None, 100 - 1_700_000_000),
        ("Timestamp", [f"1970-01-01T00:01:{t - 60:.1f}Z" for t in TIMES], None, 0),
        ("t", 1000 * TIMES, ["ms", *["mm"] * 51], 0),
    ],
)
def test_times_and_units_as_a_table_of_points_may_have_them(build, tmp_path, title, stamps, units, offset):
    build(table(tmp_path / "labels.csv", title, stamps, units=units), "--pose-offset", offset)


def test_times_that_cannot_be_seconds_are_refused(build, tmp_path):
    with pytest.raises(MmkpError, match=r"'time' puts frames 100 s apart; name its unit"):
        build(table(tmp_path / "labels.csv", "time", range(100, 2100, 100)))


def test_frames_that_are_numbered_from_later_need_their_offset(build, tmp_path):
    labels = table(tmp_path / "labels.csv", "Frame", range(6, 31), 99.5 + np.arange(25) / 10)
    with pytest.raises(MmkpError, match=r"numbered from 6; give --pose-offset.* 0\.5 if"):
        build(labels, "--pose-rate", 10)
    build(labels, "--pose-rate", 10, "--pose-offset", -0.5)


def test_labels_that_float_above_the_floor_are_refused(build, tmp_path):
    with pytest.raises(MmkpError, match=r"above the floor.*--pose-frame"):
        build(written(tmp_path / "labels.jsonl", scenes()), "--pose-frame", "radar")


def test_missing_joints_as_python_and_r_write_them(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"joints": {"Head": [2, 0, 1], "LHip": [NaN, NaN, NaN], "Neck": null}}')
    (tmp_path / "a.csv").write_text("head_x,head_y,head_z,l_hip_x,l_hip_y,l_hip_z\n2,0,1,NA,NA,NA")
    assert [PoseFile(tmp_path / name).names for name in ("a.jsonl", "a.csv")] == [("head",)] * 2
    (tmp_path / "a.csv").write_text("0,1,2,3,4,5\n2,0,1,0,0,0")
    poses = PoseFile(tmp_path / "a.csv", PoseFormat("head,left_hip"))
    assert (poses.frames, poses.names) == (1, ("head",))


def test_a_trc_file_of_another_tool(shared_data):
    poses = PoseFile(shared_data / "stereo" / "person" / "reference.trc")
    (person,) = next(iter(poses)).people
    assert (poses.frames, poses.timed, person.names[:2]) == (100, True, ("right_hip", "right_knee"))
    np.testing.assert_allclose(person.positions[0], [-0.065, 1.4006, 0.9015], atol=1e-3)


def test_other_tools_names_for_joints():
    names = ("LShoulder", "ShoulderLeft", "left shoulder", "L_SHOULDER", "shoulder_l")
    assert set(map(joint_name, names)) == {"left_shoulder"}
    assert [*map(joint_name, ("SpineBase", "HandTipRight", "RHip"))] == ["pelvis", "right_hand_tip", "right_hip"]


@pytest.mark.parametrize("form", WRITERS)
def test_a_damaged_file_is_read_or_refused_with_one_message(tmp_path, form):
    path, rng = written(tmp_path / f"labels.{form}", scenes()[:3]), random.Random(0)
    good, refusals = path.read_bytes(), 0
    for _ in range(200):
        at = rng.randrange(len(good))
        patch = rng.choice([b"", b"\n", b",", b"\t", b'"', b"x", b"\xff", b"null", b"[]", b"1e999"])
        path.write_bytes(good[:at] + patch + good[at + rng.choice([0, 1, 30, len(good)]) :])
        try:
            assert all(np.isfinite(p.positions).all() for scene in PoseFile(path) for p in scene.people)
        except MmkpError as error:
            refusals += 1
            assert str(error).startswith(str(path))
    assert refusals > 20


def test_trc_says_when_its_markers_go_to_another_person():
    def scene(t, *ids):
        return Scene(t, [Skeleton(number, ("head",), np.ones((1, 3))) for number in ids])

    notes = []
    list(WRITERS["trc"]([scene(0, 1), scene(1, 2, 1), scene(2), scene(3, 2), scene(4, 2)], ["head"], notes.append))
    assert notes == ["TRC holds one person: at 3.0 s the markers go from #1 to #2"]
