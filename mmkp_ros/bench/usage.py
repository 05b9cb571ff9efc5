"""The time and memory of one `mmkp` command."""

import subprocess
import sys
from typing import NamedTuple

from mmkp_ros.core.errors import MmkpError

# A process inherits its parent's peak memory, so a small one stands between this one and the command.
_GO_BETWEEN = """
import os, resource, subprocess, sys, time
started = time.perf_counter()
with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE) as command:
    lines = sum(chunk.count(b"\\n") for chunk in iter(lambda: command.stdout.read(1 << 16), b""))
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6, lines)
sys.exit(command.returncode)
"""


class Usage(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # peak resident memory
    lines: float  # of standard output


def mmkp_command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "mmkp_ros", *map(str, arguments)]


def usage(*arguments: object) -> Usage:
    command = [sys.executable, "-S", "-c", _GO_BETWEEN, *mmkp_command(*arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise MmkpError(f"`mmkp {arguments[0]}` failed: {done.stderr.strip()}")
    return Usage(*map(float, done.stdout.split()))
