"""The RViz layout and the reference pages, held to what the nodes really do."""

import inspect
import re

import pytest
from rclpy.qos import DurabilityPolicy
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from mmkp_ros.cli.commands.run import command
from mmkp_ros.core.resources import share_dir
from mmkp_ros.core.settings import read_yaml
from mmkp_ros.nodes import NODES, node_class
from mmkp_ros.nodes.support.base import LATCHED
from mmkp_ros.nodes.support.parameters import leaves
from mmkp_ros.nodes.support.plan import Arguments

DOCS = share_dir() / "docs"
COMMON_TOPICS = {"/diagnostics", "/parameter_events", "/rosout"}


def table(page, heading):
    """The rows under a heading, by the name in their first cell."""
    section = (DOCS / page).read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return dict(reversed(re.findall(r"^\| `([^`]+)` \|(.*)", section, re.MULTILINE)))


def test_rviz_shows_what_the_nodes_publish(user, board, frames, shared_data, until):
    layout = read_yaml(share_dir() / "rviz" / "rig.rviz")["Visualization Manager"]
    displays = {display["Topic"]["Value"]: display for display in layout["Displays"] if "Topic" in display}
    assert displays.keys() >= {"radar/points", "radar/clusters", "radar/fused", "skeletons/markers", "stereo/markers"}
    assert "stereo/markers" in table("nodes/stereo.md", "Publishes")
    del displays["stereo/markers"]

    radar = board(frames[30:60])
    user.start(port=radar.port, height=0.94, rate=10)
    heard = {}
    for topic, display in displays.items():
        (publisher,) = user.node.get_publishers_info_by_topic(f"/{user.namespace}/{topic}")
        latched = publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
        assert latched == (display["Topic"]["Durability Policy"] == "Transient Local")
        kind = {"PointCloud2": PointCloud2, "MarkerArray": MarkerArray}[display["Class"].rpartition("/")[2]]
        heard[topic] = user.hear(kind, topic, LATCHED if latched else 100)
    until(lambda: user.status("radar")[1]["port"])
    radar.play()
    until(lambda: all(heard.values()))
    for topic, (message, *_) in heard.items():
        frame = "radar" if topic == "radar/points" else layout["Global Options"]["Fixed Frame"]
        assert getattr(message, "markers", [message])[0].header.frame_id == f"{user.namespace}/{frame}"
        if channel := displays[topic].get("Channel Name"):
            assert channel in [field.name for field in message.fields]


def test_each_page_lists_its_nodes_topics(user, board, tmp_path):
    for name, node in user.start(port=board([b""]).port, height=1, record=tmp_path / "bag").items():
        for heading, ends in (("Subscribes", node.subscriptions), ("Publishes", node.publishers)):
            rows = table(f"nodes/{name}.md", heading)
            for end in ends:
                if (topic := end.topic_name.removeprefix(f"/{user.namespace}/")) not in COMMON_TOPICS:
                    assert end.msg_type.__name__ in rows.get(topic, ""), (name, topic)


@pytest.mark.parametrize("kind", NODES)
def test_each_page_lists_its_nodes_parameters(kind):
    page = (DOCS / "nodes" / f"{kind}.md").read_text().partition("## Parameters")[2]
    rows = table(f"nodes/{kind}.md", "Parameters")
    defaults = {name: default for name, default, _ in leaves(node_class(kind).Parameters())}
    assert rows.keys() <= defaults.keys()
    for name, default in defaults.items():
        assert f"`{name}`" in page
        if isinstance(default, float) and default and name in rows:
            assert f"{default:g}" in rows[name].partition("|")[0], name


def test_the_launch_file_the_command_and_the_manual_have_the_same_arguments():
    assert table("running.md", "Arguments").keys() == {*Arguments.model_fields, "rviz"}
    assert inspect.signature(command).parameters.keys() == {*Arguments.model_fields, "bag", "context"}
