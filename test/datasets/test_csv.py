from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.datasets.sources import read_clouds

HEADER = "frame,x,y,z,velocity,snr"


def table(clouds, header=HEADER, key=lambda i, t: i + 998, cells=lambda point: [f"{v:.3f}" for v in point]):
    rows = (",".join([str(key(i, c.t)), *cells(point)]) for i, c in enumerate(clouds) for point in c.points.tolist())
    return "\n".join([header, *rows]) + "\n"


@pytest.fixture
def read(tmp_path):
    def from_text(text, encoding="utf-8", **given):
        (tmp_path / "points.csv").write_bytes(text.encode(encoding))
        return list(read_clouds(tmp_path / "points.csv", **{"rate": 10} | given))

    return from_text


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def german(text):
    return text.replace(",", ";").replace(".", ",")


SAVED_AS = {
    "clean": lambda text: text,
    "semicolons and decimal commas": german,
    "thousands in frame numbers": lambda text: german(text).replace("\n10", "\n1.0"),
    "quoted decimal commas": each_line(lambda line: ",".join(f'"{cell}"' for cell in german(line).split(";"))),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", "   "),
    "padded": lambda text: text.replace(",", " , "),
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "units": lambda text: text.replace(HEADER, "Frame #,X (m),Y [m],z_m,Doppler in m/s,Intensity (dB)"),
    "units row": lambda text: text.replace(HEADER, HEADER + "\n,m,m,m,m/s,dB"),
    "titles": lambda text: 'sep=,\n"Walk 3, room x,,,\n\n' + text + "\nExported by the lab\n",
    "totals": lambda text: text + "Total,9,9,9,9,9\n",
    "savetxt": lambda text: "# " + text,
    "empty rows": lambda text: text.replace("\n1001,", "\n\n,,,,,\n1001,"),
    "header again": lambda text: text.replace("\n1001,", f"\n{HEADER}\n1001,", 1),
    "reordered": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "extra columns": each_line(lambda line: f",{line},note," if "x" in line else f'7,{line},"a, b",'),
    "empty first column, tabs": each_line(lambda line: "\t" + line.replace(",", "\t")),
    "cut in a frame number": lambda text: text + "10",
    "cut in a coordinate": lambda text: text + "1003,2.5,0.1,0",
    "cut by a power failure": lambda text: text + "1003,2.5,0.1,0" + "\0" * 40_000,
    "true minus": lambda text: text.replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_saved_gives_the_clean_result(read, clouds, assert_same, form):
    assert_same(read(SAVED_AS[form](table(clouds[:6]))), clouds[:6], t_from=0)


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("t", lambda t: f"{t:.3f}"),
        ("Time (ms)", lambda t: round(t * 1e3)),
        ("timestamp", lambda t: round(t * 1e3)),
        ("timestamp_us", lambda t: round(t * 1e6)),
        ("%time", lambda t: round(t * 1e9)),
        ("time", lambda t: datetime.fromtimestamp(t, UTC).isoformat()),
        ("time", lambda t: f"{datetime.fromtimestamp(t, UTC):%Y-%m-%d %H:%M:%S.%f}"),
    ],
)
def test_times_in_any_unit(read, clouds, assert_same, name, spell):
    assert_same(read(table(clouds, HEADER.replace("frame", name), lambda _, t: spell(t))), clouds)


def test_a_column_kept_as_text_may_have_another_decimal_mark(read):
    assert [(c.t, c.points[0, 0]) for c in read("t;x;y;z\n0.900;2,5;0;1\n1.000;2,125;0;1")] == [(0.9, 2.5), (1, 2.125)]


def test_points_stamped_one_by_one_fall_into_frames(read, clouds, assert_same):
    row = iter(range(10**6))
    read_back = read(table(clouds, HEADER.replace("frame", "t"), lambda _, t: f"{t + next(row) * 1e-6:.6f}"))
    assert [len(cloud.points) for cloud in read_back] == [len(cloud.points) for cloud in clouds]


def test_the_rate_is_the_users_or_the_files_own_and_never_assumed(read, clouds, assert_same):
    timed, coarse = (table(clouds, "time," + HEADER, lambda i, t, n=n: f"{t + 0.01:.{n}f},{i}") for n in (2, 0))
    assert read(timed, rate=None)[3].t == read(timed, rate=11)[3].t == pytest.approx(clouds[3].t + 0.01, abs=1e-5)
    assert_same(read(coarse, rate=None), clouds, t_from=0)
    notes = []
    assert read(timed, rate=20, note=notes.append)[3].t == pytest.approx(0.15, abs=1e-5)
    assert "its times say 10 frames a second" in notes[0]
    with pytest.raises(MmkpError, match="give --rate"):
        read(table(clouds), rate=None)
    with pytest.raises(MmkpError, match="give --rate"):
        read(table(clouds, "time," + HEADER, lambda i, _: f"0,{i}"), rate=None)


def test_an_empty_frame_needs_no_time(read):
    assert [cloud.t for cloud in read("frame,t,x,y,z\n1,5.0,2,0,1\n2,,,,\n3,5.2,2,0,1")] == [0, 0.1, 0.2]


def test_frames_that_the_host_stamped_together_are_spread_out(read, clouds):
    bunched = table(clouds, HEADER.replace("frame", "host_time,frame"), lambda i, t: f"{i // 2 / 5 + i % 2 / 1e3},{i}")
    assert np.diff([cloud.t for cloud in read(bunched, rate=None)]) == pytest.approx(0.1)


def test_columns_and_units_may_be_given(read, clouds, assert_same):
    def cells(point):
        x, y, z, velocity, snr = point
        return [f"{value:.4f}" for value in (7, -100 * y, 100 * x, 100 * z, 100 * velocity, 10 * snr, 0)]

    given = {"columns": "frame,-,x,y,z,velocity,snr", "units": "cm, cm/s", "axes": "TI", "snr": "tenths"}
    for header in ("", "a,b,c,d,e,f,g,h"):
        assert_same(read(table(clouds, header, cells=cells), **given), clouds, t_from=0)
    with pytest.raises(MmkpError, match="'furlong' is no unit"):
        read(table(clouds), units="furlong")


def test_whole_numbers_that_may_be_tenths_of_a_decibel_are_not_taken_for_a_ratio(read, clouds):
    def with_snr(snr):
        return table(clouds, cells=lambda point: [*map(str, point[:4]), str(round(snr(point[4])))])

    with pytest.raises(MmkpError, match="linear or tenths of a dB; give --snr"):
        read(with_snr(lambda db: 10 * db))
    np.testing.assert_allclose(read(with_snr(lambda db: 10 ** (db / 10)))[0].points, clouds[0].points, atol=0.7)


@pytest.mark.parametrize(("change", "option"), [([-1, 1, 1, 1, 1], "--axes"), ([1, 1, 1, 1, 50], "--snr")])
def test_points_that_contradict_the_reading_late_in_a_file_are_refused(read, clouds, change, option):
    later = [replace(cloud, points=cloud.points * change) for cloud in clouds * 3]
    with pytest.raises(MmkpError, match=f"read as .*; give {option}"):
        read(table(clouds + later), sample_points=500)


def test_a_person_may_go_and_stand_beside_the_radar(read, clouds):
    beside = [replace(cloud, points=cloud.points * [0.1, 1, 1, 1, 1] + [0, 3, 0, 0, 0]) for cloud in clouds * 3]
    assert len(read(table(clouds + beside), sample_points=500)) == 160


def test_other_units_are_converted(read, clouds, assert_same):
    def cells(point):
        return [f"{value:.4f}" for value in np.multiply(point, (1000, 100, 1, 3.6, 1))]

    assert_same(read(table(clouds, "frame,x (mm),y_cm,z,speed [km/h],snr", cells=cells)), clouds, t_from=0)


def test_tis_axes_are_told_by_points_that_would_lie_behind_the_radar(read, clouds, assert_same):
    def cells(point):
        return [f"{value:.3f}" for value in (-point[1], point[0], *point[2:])]

    notes = []
    assert_same(read(table(clouds, cells=cells), rate=10, note=notes.append), clouds, t_from=0)
    assert "TI's axes" in notes[0]


def test_tis_axes_are_told_by_a_person_ahead_and_a_little_to_the_right(read):
    (ahead,) = read("frame,x,y,z\n" + "1,0.3,2,0.5\n" * 20)
    np.testing.assert_allclose(ahead.points[0, :3], [2, -0.3, 0.5])
    (left,) = read("frame,x,y,z\n" + "1,1,1.7,0.5\n" * 20)
    np.testing.assert_allclose(left.points[0, :3], [1, 1.7, 0.5])


@pytest.mark.parametrize("row", ["1,203,-11,35", "1,2030,-110,350"])
def test_centimetres_and_millimetres_are_not_read_as_metres(read, row):
    with pytest.raises(MmkpError, match="give their unit, as in --units mm"):
        read(f"frame,x,y,z\n{row}\n")
    assert len(read(f"frame,x (m),y (m),z (m)\n{row}\n")[0].points) == 1


def test_gaps_empty_frames_and_missing_values(read):
    first, empty, last = read("frame,x,y,z,snr\n1,2,0,1,\n,3,0,1,N/A\n1,nan,0,1,5\n2,,,,\n5,1,1,1,9", rate=20)
    assert [first.t, empty.t, last.t] == pytest.approx([0, 0.05, 0.2])
    np.testing.assert_array_equal(first.points, [[2, 0, 1, np.nan, np.nan], [3, 0, 1, np.nan, np.nan]])
    assert len(empty.points) == 0
    np.testing.assert_array_equal(last.points, [[1, 1, 1, np.nan, 9]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,0,1\n", "header such as frame,x,y,z"),
        ("frame,x,y\n1,2,0\n", "no z column"),
        ("x,y,z\n2,0,1\n", "which frame"),
        ("frame,x,y,z\n", "no points"),
        ("frame,x,y,z,X\n1,2,0,1,2\n", "two columns are named 'x'"),
        ("frame,x (px),y,z\n1,2,0,1\n", r"'x \(px\)' has an unknown unit"),
        ("title\nframe,x,y,z\n1,2.5,0,1\n1,two,0,1\n", "line 4: 'two' in column 'x'"),
        ("frame,x,y,z\n1,2,5,0,1,1,5\n", "line 2 has more cells"),
        (
            "frame;x;y;z\n1;2,5;0,5;1,5\n1;2,5;0,5;1,5\n1;2,5;0,5;1.5\n",
            "'1.5' in column 'z' is not a number such as 1,5",
        ),
        ("frame;x (mm);y (mm);z (mm)\n1;2,500;40;1,200\n", "fraction or thousands"),
        ("frame,x,y,z\n" + "2,2,0,1\n1,2,0,1\n" * 4, "'frame' falls 4 times in the first rows; sort"),
        ("t,x,y,z\n0.2,2,0,1\n0.1,2,0,1\n", "line 3: 't' falls; sort"),
        ("t,x,y,z\n" + "".join(f"{i / 200},2,0,1\n" for i in range(200)), "no gaps that part frames"),
        ("frame,x,y,z\n1,2,0,1\n1,\x1b[2J,0,1\n", r"'\?\[2J' in column 'x'"),
        ("t,x,y,z\n0,2,0,1\n100,2,0,1\n", "100 s apart; give its unit"),
        ("t,x,y,z\n01/02/2024 10:00,2,0,1\n", "line 2: '01/02/2024 10:00'"),
        ("frame,x,y,z\n" + "1,2,0,1\n" * 20_001, "limit of 20000 points"),
        ("frame,x,y,z\n" + "1," * 10_000, "limit of 16384 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_read_names_file_and_cause(read, text, cause):
    with pytest.raises(MmkpError, match=rf"points\.csv: .*{cause}"):
        read(text, rate=None)


@pytest.mark.parametrize("name", ["points.csv", "points.txt"])
def test_utf16_is_named(tmp_path, clouds, name):
    (tmp_path / name).write_text(table(clouds[:1]), "utf-16")
    with pytest.raises(MmkpError, match="save it as 'CSV UTF-8'"):
        list(read_clouds(tmp_path / name))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(["frame", "t", "time,frame"]), st.text('0123456789,,,;.\n\n"-e: n', max_size=60))
def test_arbitrary_rows_give_clouds_or_our_error(tmp_path_factory, key, body):
    path = tmp_path_factory.getbasetemp() / "arbitrary.csv"
    path.write_text(f"{key},x,y,z\n{body}")
    try:
        assert all(
            np.isfinite(cloud.t) and np.isfinite(cloud.points[:, :3]).all() for cloud in read_clouds(path, rate=10)
        )
    except MmkpError as error:
        assert path.name in str(error)
