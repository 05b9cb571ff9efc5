import json
import shlex
from pathlib import Path

import pytest

from mmkp_ros.core import hints
from mmkp_ros.core.errors import MmkpError

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("text", "spelt"),
    [
        ("choose '--port /dev/ttyUSB1 --cli-port /dev/ttyUSB0'", "choose 'port:=/dev/ttyUSB1 cli_port:=/dev/ttyUSB0'"),
        ("give --rate, or --cfg iwr6843 as it is", "give rate:=, or cfg:=iwr6843 as it is"),
        ("run 'mmkp doctor --cfg iwr6843' on a--b", "run 'mmkp doctor --cfg iwr6843' on a--b"),
    ],
)
def test_options_are_spelt_for_ros(text, spelt):
    assert hints.for_ros(text) == spelt


def advice(monkeypatch, **versions):
    monkeypatch.setattr(hints, "find_spec", versions.get)
    monkeypatch.setattr(hints, "version", versions.get)
    with pytest.raises(MmkpError) as error:
        hints.require_training()
    return shlex.split(str(error.value).partition("pip install ")[2])


def test_training_is_advised_as_the_extra_has_it(monkeypatch):
    assert f"train = {json.dumps(advice(monkeypatch, numpy='2.4.6'))}" in (ROOT / "pyproject.toml").read_text()


@pytest.mark.parametrize(
    "found", [{}, {"keras": "3.15.1", "tensorflow": "2.22.0"}, {"keras": "3.16.0", "tensorflow": "2.21.0"}]
)
def test_on_ros_it_is_advised_as_the_docs_have_it(monkeypatch, found):
    packages = advice(monkeypatch, numpy="1.26.4", **found)
    assert f"pip install {shlex.join(packages)}\n" in (ROOT / "docs/install.md").read_text()
