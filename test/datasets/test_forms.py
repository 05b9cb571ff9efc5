"""Other people's files: small ones with known contents, and real clouds written again in each form."""

import json
import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from mmkp_ros.cli.main import build_app
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import load_rig
from mmkp_ros.datasets.readers import csv_points
from mmkp_ros.datasets.sources import open_recording, read_clouds


@pytest.fixture(scope="module")
def inputs(shared_data):
    return shared_data.parent / "inputs"


def reference(folder):
    return list(read_clouds(folder / "reference.csv", rate=10))


def same(read, expected, period=0.1, atol=4e-3):
    read = list(read)
    assert [len(cloud.points) for cloud in read] == [len(cloud.points) for cloud in expected]
    np.testing.assert_allclose(*(np.concatenate([c.points for c in clouds]) for clouds in (read, expected)), atol=atol)
    times = [(cloud.t - expected[0].t) * period / 0.1 for cloud in expected]
    np.testing.assert_allclose([cloud.t - read[0].t for cloud in read], times, atol=0.25 * period)


def run(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


@pytest.mark.parametrize(
    ("name", "frames", "options"),
    [
        ("echo_p_bunched.csv", 16, {}),
        ("tenths_of_db.csv", 16, {"rate": 10}),
        ("speed_radial.bag", 16, {}),
        ("year_column.csv", 16, {}),
        ("x_and_posx.csv", 16, {"rate": 10}),
        ("counter_restart.csv", 16, {"rate": 10}),
        ("echo_dump.txt", 10, {}),
        ("ti_scan_only.bag", 10, {}),
        ("replay_1.json", 10, {}),
        ("radar_msgs_bag", 16, {}),
        ("no_header.csv", 16, {"rate": 10, "columns": "frame,-,x,y,z,velocity,snr", "axes": "ti"}),
        ("spherical.csv", 16, {"rate": 10, "units": "rad", "axes": "ti"}),
    ],
)
def test_each_form_gives_the_reference_walk(inputs, name, frames, options):
    atol = 0.051 if name == "tenths_of_db.csv" else 4e-3
    same(read_clouds(inputs / name, **options), reference(inputs)[:frames], atol=atol)


def test_an_echo_table_may_be_cut_by_ctrl_c(inputs, tmp_path):
    (tmp_path / "cut.csv").write_text((inputs / "echo_p_bunched.csv").read_text() + "17000000016")
    same(read_clouds(tmp_path / "cut.csv"), reference(inputs))


def test_bunched_stamps_do_not_contradict_the_true_rate(inputs):
    stamped, rated = (list(read_clouds(inputs / "echo_p_bunched.csv", rate=rate)) for rate in (None, 10))
    assert [cloud.t for cloud in rated] == [cloud.t for cloud in stamped]


def test_a_time_column_under_another_name_is_the_clock(inputs):
    same(read_clouds(inputs / "frame_timestamp.csv"), reference(inputs), period=0.055)


def test_one_large_snr_changes_no_other(inputs):
    clouds = read_clouds(inputs / "linear_snr_late.csv", rate=10)
    assert set(np.concatenate([cloud.points[:, 4] for cloud in clouds])) == {50, 200}


def test_a_driver_that_keeps_tis_axes_gives_the_person_in_their_place(inputs):
    lines, said = run("predict", inputs / "ti_axes_bag", "--height", 1)
    right, _ = run("predict", inputs / "reference.csv", "--height", 1, "--rate", 10)
    (found,), (expected,) = (scenes[-1]["people"] for scenes in (lines, right))
    assert found["joints"]["head"][:2] == pytest.approx(expected["joints"]["head"][:2], abs=0.25)
    assert "TI's axes" in said


def test_a_resent_cloud_is_no_sign_of_life(inputs):
    notes = []
    assert len(list(read_clouds(inputs / "repeated_cloud_bag", note=notes.append))) == 12
    assert "only repeat the one before" in notes[0]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("excel_serial.csv", {}),
        ("excel_serial_frame.csv", {}),
        ("rate_ignored.csv", {}),
        ("ti_axes_oneneg.csv", {}),
        ("vel_cms.csv", {"units": "cm/s"}),
    ],
)
def test_each_form_gives_the_reference_fall(inputs, name, options):
    read, expected = list(read_clouds(inputs / "fall" / name, rate=10, **options)), reference(inputs / "fall")
    for cloud, right in zip(read, expected, strict=True):  # without the one point that was moved behind the radar
        cloud.points[cloud.points[:, 0] < 0] = right.points[cloud.points[:, 0] < 0]
    same(read, expected)


def test_points_with_a_stamp_each_fall_into_their_frames(inputs):
    read = list(read_clouds(inputs / "fall" / "perpoint_stamp.csv", rate=10))
    same(read, [replace(cloud, points=cloud.points[:18]) for cloud in reference(inputs / "fall")])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("fall/ti_axes_right.csv", "TI's axes.*--axes ti"),
        ("fall/vel_cms.csv", "--units cm/s"),
        ("no_header.csv", "header.*--columns"),
        ("spherical.csv", "angles.*--units rad.*--axes"),
        ("lists_in_cells.csv", "holds lists; give each point a row"),
        ("frame_lists.json", "JSON.*a row for each point"),
        ("tiny_quat.db3.zstd", "'radar' is not a pose.*--height"),
    ],
)
def test_a_refusal_names_the_cause_and_the_way_out(inputs, name, cause):
    with pytest.raises(MmkpError, match=f"{name}: .*{cause}"):
        list(read_clouds(inputs / name, rate=10))


def test_zones_keep_their_names_as_typed(inputs, tmp_path):
    (tmp_path / "rig.yaml").write_text((inputs / "zones_1.10.yaml").read_text() + "  no: &z [[0,0],[1,1]]\n  on: *z\n")
    assert list(load_rig(str(tmp_path / "rig.yaml")).zones) == ["1.1", "1.10", "no", "on"]


def test_decode_says_how_a_file_was_read_and_needs_no_rate(inputs):
    lines, said = run("decode", inputs / "tenths_of_db.csv")
    assert (len(lines), lines[0]["t"]) == (16, None)
    assert lines[0]["points"][0] == pytest.approx([3.536, 0.559, 0.026, -0.288, 48.8])
    assert all(
        text in said for text in ("TI's parser script", "TI's axes", "tenths of a dB", "velocity 'v'", "no clock")
    )
    lines, _ = run("decode", inputs / "fall" / "ti_axes_right.csv", "--axes", "ti", "--rate", 5)
    assert lines[0]["points"][0][:2] == pytest.approx([3.638, -1.768])


# TI's visualizer


@pytest.fixture(scope="module")
def tracked(shared_data):
    return list(read_clouds(shared_data / "uart" / "iwr6843_people_tracking.bin", rate=10))[:33]


def save_replay(folder, clouds, position="2 10 15", moves=True, cumulative=False, firmware="dynamicRACfarCfg -1 4"):
    """Three frames a file. The visualizer has moved all but the last into the room when it writes them."""
    height, yaw, tilt = np.array(position.split()[-3:], float) * (1, np.pi / 180, np.pi / 180)
    cfg = ["% a comment\n", f"{firmware}\n", "frameCfg 0 2 96 0 55.00 1 0\n", f"sensorPosition {position}\n"]
    folder.mkdir()
    for end in range(3, len(clouds) + 1, 3):
        data = []
        for i in range(0 if cumulative else end - 3, end):
            ahead, left, up, doppler, snr = clouds[i].points.astype(float).T
            x, y, z = -left, ahead, up
            if moves and i != end - 1:
                y, z = y * np.cos(tilt) + z * np.sin(tilt), z * np.cos(tilt) - y * np.sin(tilt) + height
                x, y = x * np.cos(yaw) + y * np.sin(yaw), y * np.cos(yaw) - x * np.sin(yaw)
            snr = snr if "cfarCfg" in firmware else 10 ** (snr / 10)
            rows = np.column_stack([x, y, z, doppler, snr, 0 * x, 0 * x + 255]).tolist()
            frame = {"error": 0, "frameNum": 70 + i, "pointCloud": rows, "numDetectedPoints": len(rows)}
            data.append({"frameData": frame | {"trackData": [[np.nan]]}, "timestamp": 1.7e12 + i // 2 * 110 + i % 2})
        content = {"cfg": cfg, "demo": "3D People Tracking", "device": "xWR6843", "data": data}
        (folder / f"replay_{end // 3}.json").write_text(json.dumps(content, indent=1))
    return folder


@pytest.mark.parametrize(
    "saved",
    [{}, {"moves": False}, {"cumulative": True}, {"position": "0 0 2 10 15", "firmware": "cfarCfg 2 8"}],
    ids=["stock", "by a script that draws nothing", "each file from the start", "xWRL6432"],
)
def test_a_replay_folder_gives_the_sensors_points_with_its_mount_and_rate(tmp_path, tracked, saved):
    # Only the people-tracking firmware reports angles in steps.
    clouds = (
        [replace(c, points=c.points * np.float32([1, 1, 0.9, 1, 1])) for c in tracked]
        if "firmware" in saved
        else tracked
    )
    with open_recording(save_replay(tmp_path / "run", clouds, **saved)) as source:
        same((frame.cloud for frame in source.frames), clouds, period=0.055)
    assert (source.rig.radars[0].height, source.rig.radars[0].tilt) == (2, 15)
    with open_recording(tmp_path / "run" / "replay_2.json", height=1.1) as source:
        assert (source.rig.radars[0].height, source.rig.radars[0].tilt) == (1.1, 15)


def test_a_replay_that_was_cut_or_lacks_a_file_gives_its_whole_frames(tmp_path, tracked):
    folder, notes = save_replay(tmp_path / "run", tracked[:15]), []
    text = (folder / "replay_5.json").read_text()
    (folder / "replay_5.json").write_text(text[: text.rindex("frameNum")])
    (folder / "replay_2.json").unlink()
    (folder / "replay_3.json").write_text("")
    same(read_clouds(folder, note=notes.append), tracked[:3] + tracked[9:14], period=0.055)
    assert [note.split(": ")[1][:20] for note in notes] == ["replay_3.json is cut", "replay_5.json is cut"]


def test_a_replay_whose_first_file_is_empty_keeps_its_mount(tmp_path, tracked):
    folder = save_replay(tmp_path / "run", tracked[:9])
    (folder / "replay_1.json").write_text("")
    same(read_clouds(folder), tracked[3:9], period=0.055)


def test_a_folder_around_one_recording_is_that_recording(tmp_path, tracked, inputs):
    (tmp_path / "binData").mkdir()
    save_replay(tmp_path / "binData" / "monday", tracked[:6])
    lines, said = run("decode", tmp_path)
    assert (len(lines), said.count("reading monday")) == (6, 1)
    (tmp_path / "binData" / "walk.csv").write_text((inputs / "reference.csv").read_text())
    with pytest.raises(MmkpError, match=r"binData: .*\(monday, walk.csv\); name one"):
        list(read_clouds(tmp_path))


# mmGait's tables


def mmgait_table(path, clouds, tenths, period=0.1, first=5):
    """As published: first the port's backlog from an earlier run, and stamps that the host gave late."""
    rows = [f"Frame #,# Obj,X,Y,Z,Doppler,{'' if tenths else 'Intensity'},y,m,d,h,m,s"]
    rows += [f"{8030 + i},1,1,2,0.5,0,163,2019,7,13,11,18,{i * 0.006:.3f}" for i in range(40)]
    late = np.random.default_rng(0).exponential(0.04, len(clouds))
    for i, cloud in enumerate(clouds):
        minute, second = divmod(55 + i * period + late[i], 60)
        for x, y, z, doppler, snr in cloud.points.tolist() or [[0, 0, 0, 0, 16]] * tenths:
            level = round(10 * snr if tenths else 10 ** (snr / 10))
            rows.append(f"{i + first},1,{-y},{x},{z},{doppler},{level},2019,7,13,11,{18 + minute:.0f},{second:.3f}")
    path.write_text("\n".join(rows))
    return path


def room(shared_data, name, frames):
    with np.load(shared_data / "rooms" / f"{name}.npz") as file:
        offsets, points = file["offsets"], file["points"]
    return [Cloud(i / 10, points[offsets[i] : offsets[i + 1]]) for i in range(frames)]


@pytest.mark.parametrize(("band", "first"), [(60, 5), (77, 5), (77, 20_000)])
def test_an_mmgait_table_is_read_from_its_own_run_on_with_its_empty_frames(tmp_path, shared_data, band, first):
    clouds, notes = room(shared_data, f"walk/room2_fixed_002_{band}ghz", 120), []
    waiting = [replace(clouds[0], points=clouds[0].points[:0])] * 7
    path = mmgait_table(tmp_path / "002.csv", waiting + clouds, band == 60, first=first)
    same(read_clouds(path, note=notes.append), clouds)
    assert "left out its first 40 frames" in notes[0]


def test_a_gap_in_the_counter_counts_only_as_far_as_the_stamps_allow(tmp_path, clouds):
    empty = replace(clouds[0], points=clouds[0].points[:0])
    path = mmgait_table(tmp_path / "a.csv", clouds[:20] + [empty] * 1500 + clouds[20:], False, first=500)
    path.write_text(path.read_text().replace("\n510,", "\n0,"))
    times = [cloud.t for cloud in read_clouds(path) if len(cloud.points)]
    assert times == pytest.approx([i / 10 + 150 * (i >= 20) for i in range(40)])


def test_the_same_logger_at_another_rate_is_timed_by_its_stamps(tmp_path, shared_data):
    clouds = room(shared_data, "walk/room2_fixed_002_60ghz", 400)
    assert list(read_clouds(mmgait_table(tmp_path / "a.csv", clouds, True, 0.05)))[-1].t == pytest.approx(20, abs=0.3)


# Echo dumps


def echo_dump(clouds, ros2=False):
    """Frames come in pairs, and the driver leaves out some points, also a frame's first."""
    lines = []
    for i, cloud in enumerate(clouds):
        for n, (x, y, z, velocity, snr) in enumerate(cloud.points.tolist()):
            sec, ns = divmod(1561683369_983_000_000 + i // 2 * 60_000_000 + i % 2 * 1_200_000 + n * 15_000, 10**9)
            stamp = f"header:\n  stamp:\n    sec: {sec}\n    nanosec: {ns}\n  frame_id: ti_mmwave"
            if not ros2:
                stamp = f'header: \n  seq: 7\n  stamp: \n    secs: {sec}\n    nsecs: {ns:9}\n  frame_id: "ti_mmwave"'
            point = f"x: {x}\ny: {y}\nz: {z}\nrange: 1.0\nvelocity: {velocity}\ndoppler_bin: 8\nintensity: {snr}"
            lines.append(f"{stamp}\npoint_id: {2 * n + i % 3}\n{point}\n---\n")
    return "".join(lines)


@pytest.mark.parametrize("ros2", [False, True])
def test_an_echo_dump_gives_evenly_timed_frames(tmp_path, shared_data, ros2):
    clouds, notes = room(shared_data, "exercise/walk_1", 20), []
    text = "WARNING: topic does not appear to be published yet\n" + echo_dump(clouds, ros2)
    (tmp_path / "walk.txt").write_text(text + echo_dump(clouds[:1])[:130], newline="\r\n" if ros2 else "\n")
    same(read_clouds(tmp_path / "walk.txt", note=notes.append), clouds, period=0.03)


def test_a_dump_without_stamps_is_timed_by_the_rate(tmp_path, clouds):
    (tmp_path / "dump").write_text(re.sub(r"secs: +\d+", "secs: 0", echo_dump(clouds[:5])))
    same(read_clouds(tmp_path / "dump", rate=10), clouds[:5])
    with pytest.raises(MmkpError, match="give --rate"):
        list(read_clouds(tmp_path / "dump"))


def test_dumps_of_the_other_message_types(tmp_path):
    header = "header:\n  stamp:\n    sec: 5\n    nanosec: 0\n  frame_id: '1'\n"
    fields = "".join(f"- name: {n}\n  offset: {4 * i}\n  datatype: 7\n  count: 1\n" for i, n in enumerate("xyz"))
    cloud = f"height: 1\nwidth: 1\nfields:\n{fields}is_bigendian: false\npoint_step: 12\nrow_step: 12\ndata: "
    scan = "returns:\n- range: 2.0\n  azimuth: 0.0\n  elevation: 0.0\n  doppler_velocity: .nan\n  amplitude: 9.0"
    for body in (cloud + str(list(np.float32([2, 0, 0]).tobytes())), scan):
        (tmp_path / "dump").write_text(f"{header}{body}\n---\n")
        ((t, points),) = ((cloud.t, cloud.points) for cloud in read_clouds(tmp_path / "dump"))
        assert (t, points[:, :3].tolist()) == (5, [[2, 0, 0]])
    (tmp_path / "dump").write_text(f"{header}{cloud}\n- 0\n- '...'\n---\n")
    with pytest.raises(MmkpError, match="--full-length"):
        list(read_clouds(tmp_path / "dump"))


@pytest.mark.parametrize("kind", ["dump", "table", "replay"])
def test_memory_does_not_grow_with_the_length(tmp_path, clouds, kind, monkeypatch):
    monkeypatch.setattr(csv_points, "SAMPLE_ROWS", 100)

    def peak(times):
        path, frames = tmp_path / str(times), clouds * times
        if kind == "dump":
            path.write_text(echo_dump(frames))
        elif kind == "table":
            mmgait_table(path, frames, tenths=False)
        else:  # all in one file
            rows = [[[-y, x, *rest] for x, y, *rest in cloud.points.tolist()] for cloud in frames]
            data = [{"frameData": {"frameNum": i, "pointCloud": p}, "timestamp": i / 10} for i, p in enumerate(rows)]
            path.write_text(json.dumps({"data": data, "cfg": []}, indent=12))
        tracemalloc.start()
        assert sum(1 for _ in read_clouds(path, sample_points=300)) == len(frames)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(2) + 50_000 > peak(6)


@pytest.mark.parametrize("name", ["echo_dump.txt", "replay_1.json", "year_column.csv", "echo_p_bunched.csv"])
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.floats(0, 1), st.integers(0, 30), st.sampled_from(["", "nan", "1e999", "-", "\n", '"', "[", "{}", "9" * 30]))
def test_any_damage_gives_clouds_or_our_error(tmp_path_factory, inputs, name, where, cut, typed):
    text, path = (inputs / name).read_text()[:4000], tmp_path_factory.getbasetemp() / name
    at = int(where * len(text))
    path.write_text(text[:at] + typed + text[at + cut :])
    try:
        assert all(np.isfinite(cloud.t) and np.isfinite(cloud.points[:, :3]).all() for cloud in read_clouds(path))
    except MmkpError as error:
        assert name in str(error)
