import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
# The event journal must not land in the home folder.
_STATE = tempfile.TemporaryDirectory(prefix="mmkp-state-")
os.environ["XDG_STATE_HOME"] = _STATE.name
# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public test data, which is no part of the project."""
    folder = Path(os.environ.get("MMKP_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no public test data in {folder}; set MMKP_DATA")
    return folder


@pytest.fixture(scope="session")
def mars(shared_data):
    from mmkp_ros.datasets.labelled.mars import read_mars

    return read_mars(shared_data / "mars")


@pytest.fixture(scope="session")
def mmkp():
    """Run the command as a user does. It must succeed, or with `fails=True` must fail without a traceback."""

    def run(*arguments, fails=False, **options):
        command = [sys.executable, "-m", "mmkp_ros", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
        assert "Traceback" not in result.stderr, result.stderr
        assert (result.returncode != 0) == fails, result.stderr
        return result

    return run
