"""What becomes of a fall: the state, the journal, and the MQTT bridge against a real Mosquitto on loopback."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import paho.mqtt.client as paho
import pytest
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.settings import validated
from mmkp_ros.evaluation.falls import accident
from mmkp_ros.msg import Event, SkeletonArray, State
from mmkp_ros.nodes.monitor import RECENT, MonitorNode
from mmkp_ros.nodes.mqtt import MqttNode, MqttParameters
from mmkp_ros.nodes.support.base import LATCHED
from mmkp_ros.nodes.support.messages import cloud_message, header, skeletons_message

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Mosquitto:
    """It keeps nothing over a restart. `guarded` is the configuration of a second listener."""

    def __init__(self, spawn, folder):
        self.port, self.guarded_port, self.clients = free_port(), free_port(), []
        self.url, self._spawn, self._config = f"mqtt://127.0.0.1:{self.port}", spawn, folder / "mosquitto.conf"

    def configure(self, guarded):
        self._config.write_text(
            f"user {getpass.getuser()}\nper_listener_settings true\n"
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n"
            f"listener {self.guarded_port} 127.0.0.1\n{guarded}\n"
        )

    def start(self, guarded=""):
        self.configure(guarded)
        self.program = self._spawn(MOSQUITTO, "-c", self._config)
        self.program.says("running")

    def watch(self):
        """A new client, and a dict that fills with each topic's last payload."""
        client, seen = paho.Client(paho.CallbackAPIVersion.VERSION2), {}
        client.on_message = lambda _, __, message: seen.update({message.topic: message.payload.decode()})
        client.connect("127.0.0.1", self.port)
        client.subscribe("#", 1)
        client.loop_start()
        self.clients.append(client)
        return client, seen


@pytest.fixture
def broker(spawn, tmp_path):
    if not MOSQUITTO:
        pytest.skip("needs mosquitto")
    broker = Mosquitto(spawn, tmp_path)
    yield broker
    for client in broker.clients:
        client.disconnect()


@pytest.fixture
def fall(tell, person):
    def topple(number):
        for lean in (*[0] * 15, *np.linspace(0, 88, 8), *[88] * 20):
            tell([person(number, lean=lean)])

    return topple


def test_a_fall_that_nobody_heard_outlives_its_track_and_a_killed_monitor(
    user, tell, fall, person, spawn, until, tmp_path
):
    command = "from mmkp_ros.nodes.support.process import main; main('monitor')"
    arguments = ("--ros-args", "-r", f"__ns:=/{user.namespace}", "-p", "journal:=events.jsonl")
    monitor = spawn(sys.executable, "-c", command, *arguments)
    user.status("monitor")
    fall(7)
    tell([])
    assert user.status("monitor", "person 7 is down at x 2.9 m")[0].level == b"\x02"
    assert "fall: person 7" in monitor.output
    monitor.stop(signal.SIGKILL)
    journal = tmp_path / "events.jsonl"
    assert [json.loads(line)["kind"] for line in journal.read_text().splitlines()] == ["fall"]
    journal.write_text(journal.read_text() + '{"version":1,"ti')

    user.start(nodes="markers,humans")
    user.process.add(MonitorNode, "respawned", user.namespace, journal=str(journal))
    states, recent = user.hear(State, "state", LATCHED), user.hear(Event, "events/recent", RECENT)
    discs, obstacles = user.hear(MarkerArray, "state/markers", LATCHED), user.hear(PointCloud2, "humans/obstacles")
    until(lambda: tell([]) and recent and obstacles and obstacles[-1].width)
    until(lambda: discs and discs[-1].markers[-1].text == "#7 IS DOWN")
    assert all([(p.id, p.down, p.fell, p.tracked) for p in s.people] == [(7, True, True, False)] for s in states)

    for lean in (*np.linspace(88, 0, 20), *[0] * 30):
        tell([person(1, lean=lean)])
    until(lambda: [(p.id, p.down) for p in states[-1].people] == [(1, False)] and len(discs[-1].markers) == 1)
    until(lambda: recent[-1].kind == "up")
    assert (recent[0].kind, recent[-1].id) == ("fall", 7)
    assert json.loads(journal.read_text().splitlines()[-1])["kind"] == "up"


def test_somebody_who_sank_to_the_floor_just_before_a_kill_is_down_after_it(user, tell, person, until, tmp_path):
    user.process.add(MonitorNode, "killed", user.namespace, journal=str(tmp_path / "killed.jsonl"))
    user.start(nodes="markers")
    events, saved = user.hear(Event, "events"), tmp_path / "killed.jsonl.alarms"
    for lean in (*[0] * 15, *np.linspace(0, 88, 60), *[88] * 10):
        tell([person(7, lean=lean)])
    until(lambda: saved.exists() and json.loads(saved.read_text())["people"])
    assert not events
    shutil.copy(saved, tmp_path / "next.jsonl.alarms")
    user.process.add(MonitorNode, "next", user.namespace, journal=str(tmp_path / "next.jsonl"))
    until(lambda: tell([]) and '"kind":"down","id":7' in (tmp_path / "next.jsonl").read_text())


def test_the_fall_in_an_old_bag_is_not_restored_in_the_next_run(user, person, until):
    user.start(nodes="monitor")
    events, skeletons = user.hear(Event, "events"), user.speak(SkeletonArray, "skeletons")
    user.connect()
    for n, lean in enumerate((*[0] * 15, *[88] * 20)):
        skeletons.publish(skeletons_message(header(1.7e9 + n / 10, "rig"), [person(7, lean=lean)]))
    until(lambda: events)
    user.process.drain()
    user.process.add(MonitorNode, "next", user.namespace)
    assert "down" not in user.status("next")[0].message


def test_the_monitor_reads_the_points_beside_a_marked_bed(user, until, tmp_path):
    room, began = accident("roll out of bed", 2017)
    (tmp_path / "rig.yaml").write_text(json.dumps({"zones": room.rig.zones, "beds": ["bed"]}))
    user.start(nodes="monitor", rig=tmp_path / "rig.yaml")
    events, merged = user.hear(Event, "events"), user.speak(PointCloud2, "radar/merged")
    skeletons, sleeper = user.speak(SkeletonArray, "skeletons"), replace(room.truth(began).people[0], posture="lying")
    user.connect()
    for cloud in room.clouds_in_rig():
        if cloud.t > began - 4:
            merged.publish(cloud_message(header(cloud.t, "rig"), cloud.points))
            skeletons.publish(skeletons_message(header(cloud.t, "rig"), [sleeper]))
            user.process.drain()
    until(lambda: [event.kind for event in events] == ["enter", "down"])


def test_the_state_names_a_dead_radar(user, send, clouds, until, tmp_path):
    (tmp_path / "rig.yaml").write_text("radars: [{height: 0.94}, {name: second, height: 1}]")
    user.start(rig=tmp_path / "rig.yaml", nodes="fusion,pose,monitor")
    states, starts = user.hear(State, "state", LATCHED), iter(range(100, 10_000))
    until(lambda: states)
    assert not states[0].watching
    until(lambda: send(clouds[30:40], next(starts)) or (states[-1].watching and states[-1].radars[0].alive))
    assert [(radar.name, radar.alive) for radar in states[-1].radars] == [("radar", True), ("second", False)]
    until(lambda: not states[-1].watching and not states[-1].radars[0].alive)


def shows(seen, **topics):
    return all(seen.get(f"mmkp/flat/{topic}") == payload for topic, payload in topics.items())


def test_from_bytes_on_a_pty_to_a_retained_alarm_with_the_broker_restarted(
    user, run, board, broker, until, shared_data, tmp_path
):
    capture = (shared_data.parent / "inputs" / "fall" / "fallen_stays.bin").read_bytes()
    frames = [capture[:8] + frame for frame in capture.split(capture[:8])[1:]]
    (tmp_path / "params.yaml").write_text("/**/mqtt: {ros__parameters: {room: flat}}")
    radar, states = board(frames[:250]), user.hear(State, "state", LATCHED)
    broker.start()
    program = run("--port", radar.port, "--height", 1, "--rate", 10, "--mqtt", broker.url, "--params", "params.yaml")
    _, seen = broker.watch()
    until(lambda: shows(seen, status="online", fall="OFF", sensing="offline"))

    broker.program.stop()
    radar.play()
    until(lambda: states and any(person.fell for person in states[-1].people))
    broker.start()
    user.status("mqtt", "connected to")
    _, seen = broker.watch()
    until(lambda: shows(seen, status="online", fall="ON", down="ON", count="1", alarms="online", sensing="offline"))
    assert "mmkp/flat/last_alarm" in seen
    assert "homeassistant/binary_sensor/mmkp_flat/fall/config" in seen
    assert "fall: person" in program.output

    program.send_signal(signal.SIGKILL)
    until(lambda: shows(seen, status="offline", fall="ON"))


def test_home_assistant_finds_the_room_and_its_zones_and_can_clear_an_alarm(user, tell, fall, broker, until, tmp_path):
    (tmp_path / "rig.yaml").write_text("zones: {rug: [[1, -3], [6, 3]], 'küche/+': [[7, 0], [8, 1]]}")
    broker.start()
    client, seen = broker.watch()
    stale = "homeassistant/sensor/mmkp_flat/zones-old-count/config"
    client.publish(stale, "{}", 1, retain=True).wait_for_publish()
    user.start(rig=tmp_path / "rig.yaml", nodes="monitor")
    user.process.add(MqttNode, "mqtt", user.namespace, mqtt=broker.url, room="flat", rig=str(tmp_path / "rig.yaml"))
    user.status("mqtt", "connected to")
    fall(7)
    tell([])
    until(lambda: shows(seen, fall="ON", occupancy="ON", **{"zones/rug/count": "1"}) and seen[stale] == "")
    event = json.loads(seen["mmkp/flat/event"])
    assert (event["event_type"], event["id"], event["zone"]) == ("fall", 7, "rug")

    configs = [json.loads(payload) for topic, payload in seen.items() if topic.endswith("/config") and payload]
    assert len({config["unique_id"] for config in configs}) == len(configs) == 12
    named = {each["topic"] for config in configs for each in config["availability"]}
    named |= {config["state_topic"] for config in configs if "state_topic" in config}
    until(lambda: named == {topic for topic in seen.copy() if topic.startswith("mmkp/")})  # so no skeletons

    client.publish(next(config["command_topic"] for config in configs if "command_topic" in config), "PRESS")
    until(lambda: shows(seen, fall="OFF", down="OFF", count="0"))


def test_a_fall_that_ends_while_the_broker_is_away_is_told_once_online_and_leaves_its_time(
    user, tell, fall, person, broker, until
):
    broker.start("allow_anonymous false")
    client, _ = broker.watch()
    told, url = [], f"mqtt://127.0.0.1:{broker.guarded_port}"
    client.on_message = lambda _, __, message: told.append(f"{message.topic} {message.payload.decode()}")
    user.start(nodes="monitor")
    user.process.add(MqttNode, "mqtt", user.namespace, mqtt=url, room="flat", send_skeletons=True)
    user.status("mqtt", "Not authorized")
    fall(7)
    for _ in range(30):
        tell([person(7)])
    broker.configure("allow_anonymous true")
    broker.program.send_signal(signal.SIGHUP)
    user.status("mqtt", "connected to")
    _, seen = broker.watch()
    until(lambda: shows(seen, fall="OFF", count="1") and "mmkp/flat/last_alarm" in seen)
    until(lambda: "mmkp/flat/fall ON" in told)
    assert {"mmkp/flat/status online", "mmkp/flat/alarms online"} < set(told[: told.index("mmkp/flat/fall ON")])
    until(lambda: tell([person(7)]) and "mmkp/flat/skeletons" in seen)
    assert json.loads(seen["mmkp/flat/skeletons"])["people"][0]["id"] == 7


def test_tls_and_a_password(user, broker, tmp_path, monkeypatch):
    key = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    for command in (
        f"{key} -subj /CN=broker -addext subjectAltName=IP:127.0.0.1",
        "mosquitto_passwd -c -b users radar s3cret",
    ):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    broker.start("certfile cert.pem\nkeyfile key.pem\npassword_file users")
    (tmp_path / "password").write_bytes(b"s3cret\r\n")
    monkeypatch.setenv("MMKP_MQTT_PASSWORD", "wrong")
    trusting = {"ca_file": str(tmp_path / "cert.pem")}
    cases = {
        "certificate verify failed": {},
        "Not authorized": trusting,
        "connected to": trusting | {"password_file": str(tmp_path / "password")},
    }
    url = f"mqtts://radar@127.0.0.1:{broker.guarded_port}"
    user.start(nodes="monitor")
    for number, options in enumerate(cases.values()):
        user.process.add(MqttNode, f"mqtt{number}", user.namespace, mqtt=url, **options)
    for number, words in enumerate(cases):
        user.status(f"mqtt{number}", words)


@pytest.mark.parametrize(
    ("url", "cause"),
    [("mqtt://radar:s3cret@127.0.0.1", "password_file"), ("http://127.0.0.1", "mqtts://"), ("127.0.0.1:x", "Port")],
)
def test_a_bad_address_is_refused_without_showing_a_password(url, cause):
    with pytest.raises(MmkpError, match=cause) as refusal:
        validated(MqttParameters, {"mqtt": url}, "mqtt")
    assert "s3cret" not in str(refusal.value)
