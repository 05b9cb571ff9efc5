"""`mmkp bench` runs, and its checks can fail. Nothing here asserts a time."""

import json
import os
import sys
from functools import partial

import numpy as np
import pytest
from typer.testing import CliRunner

from mmkp_ros.bench import clustering, decoding, icp, networks, pipeline
from mmkp_ros.bench.commands import usage
from mmkp_ros.bench.results import Result, to_table
from mmkp_ros.bench.workload import Workload
from mmkp_ros.cli.main import build_app
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.perception.pose.estimator import PoseEstimator
from mmkp_ros.perception.tracking.icp import Motion
from mmkp_ros.radar import decoder


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    return Workload(tmp_path_factory.mktemp("bench"), effort=0.001)


def test_stages_run_and_agree_with_their_peers(mmkp):
    stages = ["decode", "cluster", "icp", "pipeline", "gigabyte", "nodes"]
    done = mmkp("bench", *stages, "--effort", 0.001, "--json", env=os.environ | {"ROS_DOMAIN_ID": "36"})
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert list(dict.fromkeys(result["stage"] for result in results)) == stages
    assert all(result["clouds"].startswith("Simulated") for result in results)
    checked = {result["stage"] for result in results if result["check"] and result["check"]["passed"]}
    assert checked >= {"decode", "cluster", "pipeline", "gigabyte"}


def test_a_wrong_result_fails_the_command(monkeypatch, shared_data):
    feed = decoder.Decoder.feed
    monkeypatch.setattr(decoder.Decoder, "feed", lambda *a: [(n, p[:, [1, 0, 2, 3, 4]]) for n, p in feed(*a)])
    done = CliRunner().invoke(build_app(), ["bench", "decode", "--effort", "0.001", "--data", f"{shared_data}/mars"])
    assert "Real clouds" in done.stdout
    assert done.stdout.count("WRONG RESULT") == 6
    assert isinstance(done.exception, MmkpError)


def test_an_unknown_stage_is_refused(mmkp):
    assert "cluster" in mmkp("bench", "clustr", fails=True).stderr


def test_a_missing_peer_is_reported_and_gives_no_ratio(workload, monkeypatch):
    monkeypatch.setitem(sys.modules, "open3d", None)
    monkeypatch.setitem(sys.modules, "small_gicp", None)
    assert {(result.ratio, result.peer.lower() in result.note) for result in icp.run(workload)} == {(None, True)}


def test_lost_frames_fail_the_check():
    frames = [(number, np.ones((2, 5))) for number in range(3)]
    assert decoding.same_frames(frames, frames).passed
    assert not decoding.same_frames(frames[:2], frames).passed


@pytest.mark.parametrize("label", [0, clustering.NOISE])
def test_merged_or_dropped_people_fail_the_check(workload, label):
    expected = clustering.sklearn_job(workload.crowd(2, 3, 300))()
    assert clustering.same_clusters(expected, expected).passed
    assert not clustering.same_clusters([np.full(300, label)] * 3, expected).passed


def test_no_motion_fails_the_check(workload):
    step = np.eye(4)
    step[0, 3] = icp.STEP
    check = partial(icp.same_motions, [(workload.frames[50], None)], theirs=[step])
    assert check([Motion(shift=icp.STEP)]).passed
    assert not check([Motion()]).passed


def test_no_skeleton_fails_the_check(workload, monkeypatch):
    monkeypatch.setattr(PoseEstimator, "step", lambda *_: [])
    assert all(result.wrong for result in pipeline.run(workload))


def test_another_network_fails_the_check(workload, monkeypatch):
    def wrong(error):
        def peer(_, model, windows):
            return lambda: np.add(networks._joints(model.run, windows, model.first_state), error)

        monkeypatch.setattr(networks, "_tensorflow_job", peer)
        return next(networks.run(workload)).wrong

    monkeypatch.setattr(networks, "shipped_models", lambda: ["pointstream"])
    assert [wrong(0), wrong(0.01)] == [False, True]


def test_a_table_gives_the_ratio_and_leaves_out_empty_columns():
    table = to_table("Title", [Result("x", 1e-3, peer="p", peer_value=3e-3)])
    assert table.markdown().splitlines()[-1].replace(" ", "") == "|x|1ms|p|3ms|3x|"


def test_a_command_is_not_charged_with_the_benchmarks_memory():
    ballast = np.ones(300_000_000, np.uint8)
    assert 5 < usage("--help").megabytes < ballast.nbytes / 2e6
