import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.simulation.figure import JOINT, Figure
from mmkp_ros.simulation.mocap.retarget import read_mocap

NAMINGS = [
    "{side}UpLeg {side}Leg {side}Foot {side}Arm {side}ForeArm {side}Hand",
    "{side}Hip {side}Knee {side}Ankle {side}Shoulder {side}Elbow {side}Wrist",
    "thigh.{s} shin.{s} foot.{s} upper_arm.{s} forearm.{s} hand.{s}",
]


def bvh(naming=NAMINGS[0], unit=1.0, z_up=False):
    """A person of 90 cm legs in a T pose, who glides 1.8 m forward while the left arm swings to point ahead."""

    def chain(names, offsets):
        offset = " ".join(str(unit * value) for value in offsets[0])
        if not names:
            return f"End Site\n{{\nOFFSET {offset}\n}}\n"
        channels = "CHANNELS 3 Zrotation Xrotation Yrotation"
        return f"JOINT {names[0]}\n{{\nOFFSET {offset}\n{channels}\n{chain(names[1:], offsets[1:])}}}\n"

    limbs = chain(["Head"], [(0, 70, 0), (0, 10, 0)])
    for side, x in (("Left", 1), ("Right", -1)):
        names = naming.format(side=side, s=side[0]).split()
        limbs += chain(names[:3], [(10 * x, 0, 0), (0, -45, 0), (0, -45, 0), (0, -5, 12)])
        limbs += chain(names[3:], [(18 * x, 50, 0), (28 * x, 0, 0), (25 * x, 0, 0), (8 * x, 0, 0)])
    rows = np.zeros((31, 45))
    forward, up = np.linspace(0, 180 * unit, 31), 95 * unit
    rows[:, 1], rows[:, 2], rows[:, 4] = (-forward, up, 90) if z_up else (up, forward, 0)
    rows[:, 20] = np.linspace(0, -90, 31)
    root = "ROOT Hips\n{\nOFFSET 0 0 0\nCHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation\n"
    table = "".join(" ".join(f"{value:g}" for value in row) + "\n" for row in rows)
    return f"HIERARCHY\n{root}{limbs}}}\nMOTION\nFrames: 31\nFrame Time: 0.05\n{table}"


def played(path, text=None):
    if text is not None:
        path.write_text(text, encoding="utf-8")
    return read_mocap(path).by(Figure())


@pytest.mark.parametrize("options", [{}, {"naming": NAMINGS[1], "unit": 0.01}, {"naming": NAMINGS[2], "z_up": True}])
def test_a_bvh_of_any_naming_unit_and_up_axis_moves_the_figure(tmp_path, options):
    motion = played(tmp_path / "glide.bvh", bvh(**options))
    last = motion.joints[-1]
    travel = last[0] - motion.joints[0, 0]
    ahead = travel / np.linalg.norm(travel)
    assert motion.end == pytest.approx(1.5)
    assert np.linalg.norm(travel) == pytest.approx(2 * Figure().leg, rel=0.01)
    assert last[JOINT["head"], 2] == pytest.approx(1.6, abs=0.05)
    assert last[JOINT["left_wrist"]] - last[JOINT["left_shoulder"]] == pytest.approx(0.476 * ahead, abs=0.01)
    assert last[JOINT["right_wrist"]] - last[JOINT["right_shoulder"]] == pytest.approx(
        0.476 * np.cross(ahead, (0, 0, 1)), abs=0.01
    )


def test_a_bvh_as_other_tools_save_it_gives_the_same_motion(tmp_path):
    resaved = "\ufeff" + bvh().upper().replace("\n{", " {").replace(" ", "\t").replace("\n", " \r\n\r\n")
    assert np.array_equal(played(tmp_path / "B.BVH", resaved).joints, played(tmp_path / "a.bvh", bvh()).joints)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no joints"),
        (bvh().partition("MOTION")[0], "no MOTION line"),
        (bvh().replace("Frames: 31", "Frames: 9000000"), "past the limit"),
        (bvh()[:-40], "31 rows of 45 values"),
        (bvh().replace("LeftHand", "Paw"), "left wrist"),
        (bvh().replace("0.05\n", "0\n"), "Frame Time"),
        (bvh().replace("}\nMOTION", "MOTION"), "braces"),
        (bvh().replace(" 95 ", " nan "), "not finite"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_bvh_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(MmkpError, match=f"bad.bvh: .*{cause}"):
        played(tmp_path / "bad.bvh", text)


def test_a_cmu_walk_is_upright_and_goes_where_it_faces(shared_data):
    motion = played(shared_data / "mocap/02/02_01.amc")
    travel = motion.joints[-1, 0] - motion.joints[0, 0]
    leftward = (motion.joints[:, JOINT["left_shoulder"]] - motion.joints[:, JOINT["right_shoulder"]]).mean(axis=0)
    assert 0.8 < np.linalg.norm(travel) / motion.end < 1.5
    assert np.cross(travel, leftward)[2] > 0.95 * np.linalg.norm(travel) * np.linalg.norm(leftward)
    assert motion.joints[:, JOINT["head"], 2] == pytest.approx(1.58, abs=0.08)
    foot_speed = np.linalg.norm(np.diff(motion.joints[:, JOINT["left_ankle"]], axis=0), axis=1) * motion.rate
    assert np.percentile(foot_speed, 30) < 0.25


def test_an_amc_without_its_skeleton_says_which_file_is_missing(shared_data, tmp_path):
    with pytest.raises(MmkpError, match=r"needs its skeleton, 02\.asf"):
        played(tmp_path / "02_01.amc", (shared_data / "mocap/02/02_01.amc").read_text())


@pytest.mark.parametrize("name", ["a.bvh", "02.asf", "02_01.amc"])
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_a_damaged_file_gives_a_finite_motion_or_a_clear_error(shared_data, tmp_path_factory, name, data):
    folder = tmp_path_factory.mktemp("mocap")
    shutil.copyfile(shared_data / "mocap/02/02.asf", folder / "02.asf")
    (folder / "02_01.amc").write_text("\n".join((shared_data / "mocap/02/02_01.amc").read_text().splitlines()[:93]))
    (folder / "a.bvh").write_text(bvh())
    lines = [line.split() for line in (folder / name).read_text().splitlines()]
    line = data.draw(st.sampled_from(lines))
    first = data.draw(st.integers(0, len(line)))
    line[first : first + data.draw(st.sampled_from([0, 1, 99]))] = data.draw(
        st.sampled_from(["", "}", "x", "1e999", "0", "root"])
    ).split()
    (folder / name).write_text("\n".join(map(" ".join, lines)))
    try:
        assert np.isfinite(played(folder / name.replace("02.asf", "02_01.amc")).joints).all()
    except MmkpError as error:
        assert str(folder) in str(error)
