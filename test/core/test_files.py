import pytest

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import atomic_output


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_output(tmp_path / "out", overwrite=True) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_file_that_appears_meanwhile_is_not_overwritten(tmp_path):
    with pytest.raises(MmkpError, match="already exists"), atomic_output(tmp_path / "out") as draft:
        draft.write_text("ours")
        (tmp_path / "out").write_text("theirs")
    assert (tmp_path / "out").read_text() == "theirs"


def test_overwrite_spares_a_folder_of_other_things(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "thesis.tex").touch()
    with pytest.raises(MmkpError, match=r"thesis\.tex"), atomic_output(tmp_path / "out", overwrite=True) as draft:
        draft.mkdir()
    assert (tmp_path / "out" / "thesis.tex").exists()
