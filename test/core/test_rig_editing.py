import shutil
from pathlib import Path

import pytest

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import load_rig
from mmkp_ros.core.rig_editing import update_rig

RIG = """\
# The flat.
Radars:
  - name: radar  # by the door
    Height: 1.50
  - {name: side, height: 2}
room: &all [[0, -2.5], [6, 2.5]]  # inside the walls
masks:
  - [[3, 2], [4, 3]]  # a curtain
  - [[1, 1], [2, 2]]
# Where people rest.
zones:
  1.1: [[0, 0], [1, 1]]  # the first bed
  1.10: [[2, 2], [3, 3]]
  flat: *all
# The end.
"""
BOX = ((0.5, 0.5), (1.5, 1.5))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "rig.yaml").write_text(RIG)
    return tmp_path / "rig.yaml"


def test_what_is_not_changed_stays_as_typed(path):
    before = load_rig(path)
    zones = {"1.1": before.zones["1.1"], "flat": before.room, "no": BOX}
    rig = update_rig(path, {"radars": [{"height": 1.2, "tilt": 5}], "room": BOX, "masks": before.masks[:1]})
    assert rig.zones == before.zones
    rig = update_rig(path, {"zones": zones, "beds": ["1.1"]})
    assert (rig.room, rig.masks, rig.zones, rig.beds) == (BOX, before.masks[:1], zones, ("1.1",))
    assert [(radar.height, radar.tilt) for radar in rig.radars] == [(1.2, 5), (2, None)]
    for comment in (line[line.index("#") :] for line in RIG.splitlines() if "#" in line):
        assert comment in path.read_text()


def test_removing_an_entry_keeps_the_comment_on_the_next(path):
    assert update_rig(path, {"masks": []}).masks == ()
    assert "# Where people rest.\nzones:" in path.read_text()


@pytest.mark.parametrize("start", [None, "# nothing yet\n", Path(__file__).parents[2] / "config" / "rig.yaml"])
def test_a_new_empty_or_shipped_file_gains_the_keys(tmp_path, start):
    path, text = tmp_path / "rig.yaml", start.read_text() if isinstance(start, Path) else start or ""
    if start:
        path.write_text(text)
    rig = update_rig(path, {"masks": [BOX], "camera": {"position": (0, 0.1, 1)}, "radars": [{"tilt": 3}]})
    assert (rig.masks, rig.camera.position, rig.radars[0].tilt) == ((BOX,), (0, 0.1, 1), 3)
    assert all(line in path.read_text() for line in text.splitlines() if line.lstrip().startswith("#"))


def test_permissions_and_a_link_are_kept(path):
    real = Path(shutil.move(path, path.with_name("real.yaml")))
    real.chmod(0o600)
    path.symlink_to(real)
    update_rig(path, {"room": BOX})
    assert (path.is_symlink(), real.stat().st_mode & 0o777, load_rig(real).room) == (True, 0o600, BOX)


@pytest.mark.parametrize("change", [{"room": [[0, 0], [0, 1]]}, {"beds": ["sofa"]}])
def test_a_bad_change_leaves_the_file_alone(path, change):
    with pytest.raises(MmkpError, match=r"no width|unknown zone 'sofa'"):
        update_rig(path, change)
    assert path.read_text() == RIG
