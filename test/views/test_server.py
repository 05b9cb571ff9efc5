"""What the view's server accepts and writes."""

import json
from http.client import HTTPConnection

import pytest

from mmkp_ros.core.rig import Radar, Rig, load_rig
from mmkp_ros.views.browser import BrowserView

ZONE = {"kind": "zone", "name": "sofa", "corners": [[1, 1], [2, 2]], "bed": True}
ADD_ZONE = {"before": [], "after": [ZONE]}


def ask(view, path, content=None, **headers):
    """As the view's own page would, unless `headers` say otherwise."""
    connection = HTTPConnection(view.url.removeprefix("http://"))
    method, body = ("POST", json.dumps(content)) if content else ("GET", None)
    connection.request(method, path, body, {"Origin": view.url} | headers)
    answer = connection.getresponse()
    return answer.status, answer.read().decode()


@pytest.fixture
def view(tmp_path):
    (tmp_path / "rig.yaml").write_text("# mine\n")
    with BrowserView(Rig(), port=0, rig_file=tmp_path / "rig.yaml") as view:
        yield view


def test_only_the_views_own_page_is_answered(view, tmp_path, capfd):
    assert view.url.startswith("http://127.0.0.1:")
    assert ask(view, "/state", Host="localhost:9000")[0] == 200
    assert ask(view, "/state", Host="elsewhere.example")[0] == 403
    assert ask(view, "/../server.py")[0] == 404
    for origin in ("https://elsewhere.example", "http://127.0.0.1:1", "null"):
        assert ask(view, "/layout", ADD_ZONE, Origin=origin)[0] == 403
    assert ask(view, "/layout", ADD_ZONE, **{"Content-Length": "2000000"})[0] == 413
    assert (tmp_path / "rig.yaml").read_text() == "# mine\n"
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (ADD_ZONE | {"file": "other.yaml"}, "unknown key 'file'"),
        ({"before": [], "after": [ZONE | {"corners": [[1, 1], [1, 2]]}]}, "has no width"),
        ({"before": [], "after": [ZONE | {"name": " "}]}, "a name of its own"),
        ({"before": [], "after": [ZONE | {"name": f"z{number}"} for number in range(65)]}, "at most 64"),
        ({"before": [ZONE], "after": []}, "changed by something else"),
    ],
)
def test_a_bad_layout_gets_its_cause_and_changes_nothing(view, tmp_path, edit, cause):
    status, answer = ask(view, "/layout", edit)
    assert status == 400
    assert cause in json.loads(answer)["error"]
    assert [path.read_text() for path in tmp_path.iterdir()] == ["# mine\n"]


def test_a_rig_without_a_file_gets_a_new_one_with_its_mount(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rig.yaml").write_text("# another room\n")
    with BrowserView(Rig(radars=(Radar(height=1.4),)), port=0) as view:
        assert ask(view, "/layout", ADD_ZONE)[0] == 200
        saved = load_rig("rig-2.yaml")
        assert (saved.radars[0].height, saved.beds) == (1.4, ("sofa",))
        assert ask(view, "/layout", {"before": [ZONE], "after": []})[0] == 200
    assert not load_rig("rig-2.yaml").zones
    assert (tmp_path / "rig.yaml").read_text() == "# another room\n"


def test_a_taken_port_gives_way_to_a_later_one(view):
    port = int(view.url.rpartition(":")[2])
    with BrowserView(Rig(), port) as second:
        assert second.url != view.url
        assert ask(second, "/")[0] == 200
