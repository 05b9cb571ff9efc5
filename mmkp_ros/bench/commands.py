"""Whole commands, start-up included: their time and memory, and how both grow with the input."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import compress, cycle, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mmkp_ros.bench.results import Check, Result, amount
from mmkp_ros.bench.workload import MOUNT_OPTIONS, RATE, RIG, Workload, as_sensed, on_the_wire
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.skeleton import Scene, Skeleton
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.datasets.labelled.store import recordings_in_pieces, write_dataset
from mmkp_ros.datasets.readers.bags import BagWriter
from mmkp_ros.radar.capture import read_capture
from mmkp_ros.stereo.cameras import size_of
from mmkp_ros.stereo.video import Videos

CAMERA_FRAMES = 3  # for each radar frame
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
    frames: float | None  # that came out, where that can be told: by default the lines of standard output


def mmkp_command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "mmkp_ros", *map(str, arguments)]


def usage(*arguments: object) -> Usage:
    command = [sys.executable, "-S", "-c", _GO_BETWEEN, *mmkp_command(*arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise MmkpError(f"`mmkp {arguments[0]}` failed: {done.stderr.strip()}")
    return Usage(*map(float, done.stdout.split()))


def run(workload: Workload) -> Iterator[Result]:
    helps = sorted(usage("--help") for _ in range(workload.count(3)))
    yield _time("`mmkp --help`", helps[len(helps) // 2])
    for name, command, frames in _commands(workload):
        used = command(workload, frames)
        yield _time(f"`mmkp {name}`, {frames:,} frames", used, _all_done(used, frames))
        yield Result(f"`mmkp {name}`, peak memory", used.megabytes, "MB")


def scaling(workload: Workload) -> Iterator[Result]:
    for name, command, frames in _commands(workload):
        small, large = command(workload, frames), command(workload, 10 * frames)
        title, check = f"`mmkp {name}`, {10 * frames:,} frames over {frames:,}", _all_done(large, 10 * frames)
        yield Result(f"{title}: CPU time", large.cpu / small.cpu, "x", check, note=f"{large.cpu:.1f} s")
        yield _memory_growth(f"{title}: memory", small, large)


def gigabyte(workload: Workload) -> Iterator[Result]:
    """The recording's frames, repeated to 10 MB and to 1 GB."""
    block = list(on_the_wire(workload.frames))
    path, runs = workload.folder / "capture.bin", []
    for size in (workload.count(10**7), workload.count(10**9)):
        repeats = -(-size // sum(map(len, block)))
        with path.open("wb") as file:
            file.writelines(block * repeats)
        runs.append(usage("decode", path))
    name, (small, large) = f"`mmkp decode`, {path.stat().st_size / 1e6:,.0f} MB", runs
    yield _time(name, large, check=_all_done(large, repeats * len(block)))
    yield _memory_growth(f"{name} over a hundredth of it: memory", small, large)
    path.unlink()


def _commands(workload: Workload) -> Iterator[tuple[str, Callable[[Workload, int], Usage], int]]:
    """Each with enough frames that the work outweighs the start."""
    yield "decode", _decode, workload.count(20_000, least=10)
    yield "predict", _predict, workload.count(2000, least=10)
    yield "dataset build", _dataset, workload.count(2000, least=10)
    yield "eval", _eval, workload.count(2000, least=10)
    yield "simulate scene", _simulate, workload.count(300, least=10)
    if workload.footage:
        yield "label", _label, workload.count(50, least=10)


def _time(name: str, used: Usage, check: Check | None = None) -> Result:
    return Result(name, used.cpu, check=check, note=f"{amount(used.wall, 's')} by the clock")


def _all_done(used: Usage, frames: int) -> Check | None:
    return None if used.frames is None else Check(used.frames == frames, f"{used.frames:,.0f} frames out")


def _memory_growth(name: str, small: Usage, large: Usage) -> Result:
    note = f"{small.megabytes:.0f} and {large.megabytes:.0f} MB"
    return Result(name, large.megabytes / small.megabytes, "x", note=note)


def _decode(workload: Workload, frames: int) -> Usage:
    return usage("decode", workload.capture(workload.looped(frames)))


def _predict(workload: Workload, frames: int) -> Usage:
    return usage("predict", workload.capture(workload.looped(frames)), *MOUNT_OPTIONS)


def _dataset(workload: Workload, frames: int) -> Usage:
    recording, bag, output = workload.recording, workload.folder / "bag", workload.folder / "built.h5"
    with BagWriter(bag, overwrite=True) as writer:
        writer.write_rig(RIG, 1.0)
        for frame, points in enumerate(workload.looped(frames)):
            t, valid = 1 + frame / RATE, recording.valid[frame % len(recording)]
            joints = recording.joints[frame % len(recording), valid]
            person = Skeleton(1, tuple(compress(recording.joint_names, valid)), joints)
            writer.write_cloud("radar/points", Cloud(t, as_sensed(points), "radar"))
            for later in np.arange(CAMERA_FRAMES) / CAMERA_FRAMES / RATE:
                writer.write_scene("stereo/skeletons", Scene(t + later, [person]))
    used = usage("dataset", "build", bag, "--joints", ",".join(recording.joint_names), "-o", output, "--overwrite")
    return used._replace(frames=sum(len(piece) for pieces in recordings_in_pieces(output) for piece in pieces))


def _eval(workload: Workload, frames: int) -> Usage:
    whole, dataset = workload.recording, workload.folder / "scored.h5"

    def first(count: int) -> Recording:
        cut = {name: getattr(whole, name)[:count] for name in ("t", "joints", "valid", "part")}
        offsets = whole.offsets[: count + 1]
        return replace(whole, points=whole.points[: offsets[-1]], offsets=offsets, **cut)

    write_dataset(dataset, map(first, range(frames, 0, -len(whole))), overwrite=True)
    used = usage("eval", dataset, "--part", "all", "-o", workload.folder / "report.html", "--overwrite")
    return used._replace(frames=None)


def _simulate(workload: Workload, frames: int) -> Usage:
    output = workload.folder / "simulated.bin"
    used = usage("simulate", "scene", "walk", output, "--seconds", frames / RATE, "--rate", RATE, "--overwrite")
    return used._replace(frames=sum(1 for _ in read_capture(output)))


def _label(workload: Workload, frames: int) -> Usage:
    assert workload.footage
    left, right, calibration, detector = workload.footage
    copies = [_to_and_fro(view, workload.folder / f"{number}.mp4", frames) for number, view in enumerate((left, right))]
    return usage("label", *copies, "--calibration", calibration, "--detector", detector)


def _to_and_fro(video: Path, copy: Path, frames: int) -> Path:
    """The video's start, played forward and backward until it is so many frames long."""
    with closing(Videos([video])) as source:
        rate, images = source.rate, [np.hstack(halves) for _, halves in islice(source.pairs(lambda _: None), 50)]
    writer = cv2.VideoWriter(str(copy), cv2.VideoWriter.fourcc(*"mp4v"), rate, size_of(images[0]))
    for image in islice(cycle(images + images[::-1]), frames):
        writer.write(image)
    writer.release()
    return copy
