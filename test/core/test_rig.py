from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import load_rig, save_rig

CONFIG = Path(__file__).parents[2] / "config"
RIG = """\
version: 1
radars:
  - name: radar
    height: 1.5
    tilt: 10
    cfg: chirps/room.cfg
  - {name: side, height: 2, x: 3, y: -2, yaw: 45}
room: [[0, -2.5], [6, 2.5]]
masks:
  - [[3, 2], [3.5, 2], [3.5, 2.5]]
zones:
  Küche: [[3.5, -2.5], [5.5, -1.5]]
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, **options):
        (tmp_path / "rig.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_rig(tmp_path / "rig.yaml", **options)

    return write_and_load


def test_poses_follow_rep_103_with_tilt_positive_downward(load):
    first, side = load(RIG).radars
    ahead = np.array([1.0, 0, 0])
    assert first.pose.apply(ahead) == pytest.approx([0.9848, 0, 1.5 - 0.1736], abs=1e-4)
    assert side.pose.apply(ahead) == pytest.approx([3.7071, -1.2929, 2], abs=1e-4)


def test_paths_are_relative_to_the_file(load, tmp_path):
    assert load(RIG).radars[0].cfg == tmp_path.resolve() / "chirps" / "room.cfg"


def test_options_override_the_first_radar_alone(load):
    first, side = load(RIG, height=0.9, tilt=None).radars
    assert (first.height, first.tilt, side.height) == (0.9, 10, 2)


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "radars:\nzones:\n", "radars: [{height: }]"])
def test_a_height_is_never_assumed(load, text):
    assert load(text).radars[0].pose is None


@pytest.mark.parametrize(("name", "radars"), [("rig.yaml", 1), ("two_radars.yaml", 2)])
def test_the_shipped_files_load(name, radars):
    assert sum(radar.pose is not None for radar in load_rig(CONFIG / name).radars) == radars


@pytest.mark.parametrize(
    "saved",
    [
        RIG.replace("\n", "\r\n"),
        RIG.replace("\n", "\r"),
        "\ufeff" + RIG,
        RIG.replace(" ", "\xa0"),
        "---\n" + RIG.replace("\n", "  \n\n") + "...\n",
        RIG.replace("height", "Height").replace("radars", "RADARS"),
        RIG.replace("yaw: 45", "yaw: 045").replace("tilt: 10", "tilt: 010"),
        RIG.replace("1.5\n", "'1.5'\n").replace("tilt: 10", "tilt: 1e1").replace("n: 1", "n: '1'"),
    ],
    ids=["crlf", "cr", "bom", "no-break spaces", "padding", "case", "leading zeros", "quotes and exponents"],
)
def test_a_file_means_the_same_however_it_is_saved(load, saved):
    assert load(saved) == load(RIG)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RIG.replace("height: 1.5", "hieght: 1.5"), "radars.0: unknown key 'hieght'; did you mean 'height'"),
        (RIG.replace("zones", "zone"), "did you mean 'zones'"),
        ("height: 1.5", "'height' belongs to a radar"),
        ("radars:\n  height: 1.5", "radars: expected a list"),
        (RIG.replace("height: 1.5", "height: 1,5"), "radars.0.height: .*decimal point.*'1,5'"),
        (RIG.replace("height: 1.5", "height: 1.5 m"), "no unit"),
        (RIG.replace("height: 1.5", "height: 150"), "radars.0.height: .*10"),
        (RIG.replace("height: 1.5", "height: true"), "height must be a number"),
        (RIG.replace("height: 1.5", "height: .nan"), "radars.0.height"),
        (RIG.replace("tilt: 10", "tilt: 1:30"), "radars.0.tilt"),
        (RIG.replace("tilt: 10", "height: 2"), "line 5: 'height' is given twice"),
        (RIG.replace("    tilt", "\ttilt"), "line 5: it has a tab"),
        (RIG.replace("side", "radar"), "a name of its own"),
        (RIG.replace("[0, -2.5]", "[0, -2,5]"), r"room.0: a corner is \[x, y\]"),
        ("masks: [[3, 2], [4, 3]]", "masks.0.0: a corner is"),
        ("room: [[0, 3], [6, 3]]", "room: the area has no width"),
        ("version: 2", "version"),
        ("just words", "expected 'key: value'"),
        ("radars: !!python/object/apply:print [hello]", "not valid YAML"),
        (RIG.encode("utf-16"), "save it as UTF-8"),
        (RIG.encode("cp1252"), "save it as UTF-8"),
    ],
    ids=lambda value: value[:30] if "\n" not in str(value) and isinstance(value, str) else "",
)
def test_a_mistake_gets_one_line_that_names_the_file_and_the_cause(load, text, message):
    with pytest.raises(MmkpError, match=f"rig.yaml: .*{message}") as refusal:
        load(text)
    assert "\n" not in str(refusal.value)


def _doubling_aliases():
    return "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    "text",
    ["#" * (2 << 20), "room: " + "[" * 5000, "room: [" + "0," * 30_000 + "]", _doubling_aliases()],
    ids=["long", "deep", "many values", "aliases"],
)
def test_an_oversized_file_is_refused(load, text):
    with pytest.raises(MmkpError, match="limit"):
        load(text)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.integers(0, len(RIG)), st.integers(0, 6), st.text("[]{}:,-&*!#|>?'\"\n\t\x07 01.e", max_size=5))
def test_any_typo_gives_a_rig_or_a_message(tmp_path_factory, at, cut, typed):
    path = tmp_path_factory.getbasetemp() / "typo.yaml"
    path.write_text(RIG[:at] + typed + RIG[at + cut :], encoding="utf-8")
    try:
        assert load_rig(path).radars
    except MmkpError as error:
        assert str(error).startswith(str(path))


def test_a_saved_rig_loads_as_it_was_and_is_not_overwritten(load, tmp_path):
    rig = load(RIG)
    save_rig(rig, tmp_path / "copy.yaml")
    assert load_rig(tmp_path / "copy.yaml") == rig
    with pytest.raises(MmkpError, match="already exists"):
        save_rig(rig, tmp_path / "copy.yaml")
