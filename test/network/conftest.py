import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from tempfile import mkdtemp

import pytest

DDS_SETTINGS = ("ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY", "ROS_STATIC_PEERS", "FASTRTPS_", "FASTDDS_")


class Host:
    """A network namespace with shared memory of its own. Its only link is a cable to the other one."""

    def __init__(self, address, folder, cleanup):
        self.address, self.name = address, f"mmkp-{os.getpid()}-{address}"
        self._folder, self._cleanup = folder, cleanup
        self._memory = mkdtemp(dir=folder)
        if subprocess.run(["ip", "netns", "add", self.name]).returncode:
            pytest.skip("this system allows no network namespaces")
        cleanup.callback(subprocess.run, ["ip", "netns", "delete", self.name])

    def ip(self, words):
        return subprocess.check_output(["ip", "-netns", self.name, *words.split()], text=True)

    def nft(self, script):
        command = ["ip", "netns", "exec", self.name, "nft", script]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def count(self, hook, rule):
        """Apply a firewall rule that holds a `counter`. Returns a function that tells how many packets it has met."""
        self.nft(f"table inet {hook} {{ chain only {{ type filter hook {hook} priority 0; {rule}; }}; }}")
        return lambda: int(self.nft(f"list table inet {hook}").partition("counter packets")[2].split()[0])

    def start(self, *command, **variables):
        """Start a program with DDS as it comes, but for `variables`. Its `output` is what it has printed so far."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(DDS_SETTINGS)}
        folder = Path(mkdtemp(dir=self._folder))
        # The mount is the program's alone, since `ip netns exec` also makes a mount namespace.
        enter = ["ip", "netns", "exec", self.name, "sh", "-ec", 'mount --bind "$0" /dev/shm; exec "$@"', self._memory]
        with (folder / "output").open("w") as output:
            program = subprocess.Popen(
                [*enter, *map(str, command)],
                env=inherited | {name: str(value) for name, value in variables.items()},
                stdout=output,
                stderr=output if "run" in command else None,
                cwd=folder,
            )
        program.output = (folder / "output").read_text
        self._cleanup.callback(program.wait, 120)
        self._cleanup.callback(program.send_signal, signal.SIGINT)
        return program


@pytest.fixture
def hosts(tmp_path):
    if not (find_spec("rclpy") and shutil.which("ip") and shutil.which("nft") and os.geteuid() == 0):
        pytest.skip("making hosts needs root, iproute2 and nftables, and the nodes need ROS")
    with ExitStack() as cleanup:
        one, other = (Host(address, tmp_path, cleanup) for address in ("192.0.2.1", "192.0.2.2"))
        one.ip(f"link add cable type veth peer name cable netns {other.name}")
        for host in (one, other):
            host.ip(f"address add {host.address}/24 dev cable")
            host.ip("link set cable up")
            host.ip("link set lo up")
        # The kernel reports a carrier up to a second late, and Fast DDS never uses a link that had none at its start.
        deadline = time.monotonic() + 30
        while not all("state UP" in host.ip("link show cable") for host in (one, other)):
            assert time.monotonic() < deadline, "the cable never came up"
            time.sleep(0.05)
        yield one, other
