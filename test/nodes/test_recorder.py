"""Recordings that are split, limited, synced and resumed."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.datasets.readers.bags import Bag
from mmkp_ros.datasets.readers.messages import CLOUD, TEXT
from mmkp_ros.nodes.support.plan import Arguments, add_nodes, make_plan
from mmkp_ros.nodes.support.process import Process


@pytest.fixture
def record(user, send, clouds, until, tmp_path):
    """One run of the recorder. Returns the bags that are there afterwards, by number."""

    def run(frames, **arguments):
        given = {"namespace": user.namespace, "height": 1, "nodes": "frames", "record": tmp_path / "room"}
        with Process() as process:
            recorder = add_nodes(process, make_plan(Arguments(**given, **arguments)))["recorder"]
            process.start()
            until(lambda: recorder.health().values["messages"] and user.node.count_subscribers("radar/points"))
            for start in range(0, frames, 50):
                send(clouds[start : start + 50], start=start / 10)
                until(lambda: recorder.inputs["radar/points"].count == start + 50)  # noqa: B023
        return sorted(tmp_path.glob("room*"), key=lambda bag: int(bag.name.partition("-")[2] or 1))

    return run


def count(path, topic, kind):
    with Bag(path) as bag:
        return sum(len(list(bag.messages(name, kind))) for name in bag.topics(kind) if name.endswith(topic))


def size(bags):
    return sum(file.stat().st_size for bag in bags for file in bag.iterdir())


def test_split_bags_lose_nothing_and_each_has_the_rig(record):
    bags = record(200, record_split=0.05)
    assert [bag.name for bag in bags[:3]] == ["room", "room-2", "room-3"]
    assert sum(count(bag, "radar/points", CLOUD) for bag in bags) == 200
    assert all(count(bag, "/rig", TEXT) == 1 for bag in bags)


def test_a_limit_holds_across_restarts_and_deletes_only_its_own(record, tmp_path):
    (unlimited,) = record(50)
    before = size([unlimited])
    first = record(400, record_limit=0.15, record_split=0.04)[1:]
    assert first[0].name != "room-2"
    shutil.copytree(first[0], tmp_path / "room-900")
    (first[0] / "notes.txt").write_text("the fall is here")

    kept, noted, *second, copy = record(400, record_limit=0.15, record_split=0.04)
    assert (kept, size([kept])) == (unlimited, before)
    assert [file.name for file in noted.iterdir()] == ["notes.txt"]
    assert list(copy.glob("*.mcap"))
    assert not set(first) & set(second)
    assert 70_000 < size(second) <= 150_000


def test_two_rigs_that_record_under_one_name_keep_each_others_bags(record, user, tmp_path):
    user.start(namespace=f"{user.namespace}/other", nodes="frames", record=tmp_path / "room", record_limit=1)
    theirs, oldest_of_ours, *_ = record(200, record_limit=0.1)
    assert theirs.name == "room"
    assert oldest_of_ours.name != "room-2"


def test_the_bag_is_synced_while_it_is_written(user, until, tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(Path(f"/proc/self/fd/{descriptor}").resolve()))
    user.start(height=1, nodes="frames", record=tmp_path / "room")
    until(lambda: {tmp_path / "room/room_0.mcap", tmp_path / "room", tmp_path} <= set(synced))


def test_a_rig_starts_on_a_full_disk(run, user, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "nr_inodes=1", "full", disk]).returncode:
        pytest.skip("making a full disk needs root")
    try:
        program = run("--topic", "points", "--nodes", "frames", "--record", disk / "room")
        user.status("recorder", "No space left")
        assert program.stop() == 1
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_folder_that_is_no_recording_is_refused(user, tmp_path):
    with pytest.raises(MmkpError, match="is no recording"):
        user.start(height=1, nodes="frames", record=tmp_path)
