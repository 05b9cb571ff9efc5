"""What the viewer node tells its page. The page itself is tested in test/views."""

import json
import time
import urllib.request

import numpy as np
from sensor_msgs.msg import PointCloud2

from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.msg import SkeletonArray
from mmkp_ros.nodes.support import messages


def ask(viewer, path="/state", content=None):
    request = urllib.request.Request(viewer.view.url + path, content, {"Origin": viewer.view.url})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        return json.load(answer)


def shown(viewer, until, words):
    return until(lambda: (state := ask(viewer)) and words in json.dumps(state) and state)


def stream(user, topic, points):
    publisher = user.speak(PointCloud2, topic)

    def publish():
        fresh = points * (1, 1, 1, 1, 1 + time.time() % 1)  # the very same cloud again would mean a stuck driver
        publisher.publish(messages.cloud_message(messages.header(time.time(), "sensor"), fresh))

    return user.node.create_timer(0.1, publish)


def test_without_a_height_the_points_and_the_cause_are_shown(user, clouds, until):
    viewer = user.start(view=True, nodes="fusion,pose")["viewer"]
    stream(user, "radar/points", clouds[40])
    shown(viewer, until, "Radar frames arrive")
    state = shown(viewer, until, "needs the radar's height")
    assert (state["live"], sum(map(len, state["points"]))) == (False, len(clouds[40]))
    shown(viewer, until, "monitor: is not running")


def test_one_dead_radar_is_named(user, clouds, until, tmp_path):
    (tmp_path / "rig.yaml").write_text("radars: [{name: front, height: 0.94}, {name: side, height: 0.94}]")
    viewer = user.start(view=True, rig=tmp_path / "rig.yaml", nodes="fusion,pose")["viewer"]
    _, side = (stream(user, f"{name}/points", clouds[40]) for name in ("front", "side"))
    until(lambda: (state := ask(viewer))["live"] and not any("silent" in text for text in state["problems"]))
    side.cancel()
    state = shown(viewer, until, "Radar 'side' is silent")
    assert not any("front" in text for text in state["problems"])
    shown(viewer, until, "Live: ")


def test_an_alarm_and_its_event_survive_a_restart_and_can_be_cleared(user, until, tmp_path):
    given = {"view": True, "nodes": "monitor", "journal": str(tmp_path / "events.jsonl")}
    nodes = user.start(**given)
    publisher, start = user.speak(SkeletonArray, "skeletons", listeners=2), time.time() - 60
    names = ("left_hip", "right_hip", "left_shoulder", "right_shoulder")
    lying = Skeleton(7, names, np.array([[3, 0.1, 0.1], [3, -0.1, 0.1], [3.5, 0.2, 0.1], [3.5, -0.2, 0.1]]))
    for step in range(60):
        publisher.publish(messages.skeletons_message(messages.header(start + step / 4, "rig"), [lying]))
    user.status("monitor", "is down")
    before = shown(nodes["viewer"], until, "#7 is down")
    assert ([alarm["id"] for alarm in before["alarms"]], before["problems"]) == ([7], [])

    viewer = user.start(**given, namespace=f"{user.namespace}_again")["viewer"]
    until(lambda: ask(viewer)["alarms"])
    (event,) = shown(viewer, until, "#7 is down")["events"][0]
    assert event == before["events"][0][0]
    assert start + 9 < event["t"] < start + 15
    ask(viewer, "/clear", b"{}")
    shown(viewer, until, "#7 is up")
    until(lambda: not ask(viewer)["alarms"])
