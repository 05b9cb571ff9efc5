"""A wheel built with no compiler, installed far from the checkout, where ROS cannot be imported."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytest.importorskip("setuptools", minversion="77")

ROOT = Path(__file__).parents[2]


def files_in(folder):
    return {file.relative_to(folder) for file in folder.rglob("*") if file.is_file() and file.suffix != ".pyc"}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    source, prefix = tmp_path_factory.mktemp("source") / "mmkp_ros", tmp_path_factory.mktemp("prefix")
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "mmkp-*"))
    # The source archive is built first, so whatever it forgets is missed here too.
    build = "from setuptools import build_meta; print(build_meta.build_sdist('.'))"
    options = {"env": os.environ | {"CC": "no-such-compiler"}, "check": True, "cwd": source}
    subprocess.run([sys.executable, "-c", build], **options)
    pip = ["pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--ignore-installed"]
    subprocess.run([sys.executable, "-m", *pip, "--prefix", prefix, *source.glob("*.tar.gz")], **options)
    shutil.rmtree(source)
    return prefix


@pytest.fixture(scope="module")
def installed(prefix, mmkp):
    """`mmkp` from the prefix, with this environment's libraries."""
    site = Path(sysconfig.get_path("purelib", "posix_prefix", {"base": prefix}))
    (site / "sitecustomize.py").write_text("import sys; sys.modules['rclpy'] = None")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])}
    return lambda *arguments, **options: mmkp(*arguments, env=environment, cwd=prefix, **options)


def test_the_models_and_shared_files_are_installed(prefix):
    (package,) = prefix.glob("lib/python*/site-packages/mmkp_ros")
    assert files_in(package) == files_in(ROOT / "mmkp_ros")
    assert any(package.glob("models/*/*.tflite"))
    for folder in ("config", "launch", "msg", "rviz"):
        assert files_in(prefix / "share/mmkp_ros" / folder) == files_in(ROOT / folder)
    assert os.access(prefix / "bin/mmkp", os.X_OK)


def test_the_offline_commands_work(installed):
    installed("simulate", "scene", "walk", "walk.bin", "--seconds", 3, "--height", 1, "--tilt", 0, "--rate", 10)
    lines = installed("predict", "walk.bin", "--height", 1, "--rate", 10).stdout.splitlines()
    assert len(lines) == 30
    assert "head" in json.loads(lines[-1])["people"][0]["joints"]


def test_a_shipped_chirp_file_is_found_by_name(installed, prefix):
    for name in ("iwr6843", "config/iwr6843.cfg"):
        assert "6.25 Hz" in installed("doctor", "--cfg", name, "--port", prefix / "absent", fails=True).stdout


def test_a_live_command_says_what_it_lacks(installed):
    assert "needs ROS 2" in installed("demo", fails=True).stderr
