"""Whole commands, start-up included: their time and memory, and how both grow with the input."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import compress, cycle, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mmkp_ros.bench.results import Check, Result, amount
from mmkp_ros.bench.usage import Usage, usage
from mmkp_ros.bench.workload import MOUNT_OPTIONS, RATE, RIG, Workload, as_sensed, on_the_wire
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.skeleton import Scene, Skeleton
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.datasets.labelled.store import recordings_in_pieces, write_dataset
from mmkp_ros.datasets.readers.bags import BagWriter
from mmkp_ros.radar.capture import read_capture
from mmkp_ros.stereo.cameras import size_of
from mmkp_ros.stereo.video import Videos

CAMERA_FRAMES = 3  # for each radar frame

Run = tuple[Usage, float | None]  # and how many frames came out, where that can be told


class Command(NamedTuple):
    name: str
    run: Callable[[Workload, int], Run]  # on so many frames
    frames: int  # enough that the work outweighs the start


def run(workload: Workload) -> Iterator[Result]:
    helps = sorted(usage("--help") for _ in range(workload.count(3)))
    yield _time("`mmkp --help`", helps[len(helps) // 2])
    for command in _available(workload):
        frames = workload.count(command.frames, least=10)
        used, done = command.run(workload, frames)
        yield _time(f"`mmkp {command.name}`, {frames:,} frames", used, _all_done(done, frames))
        yield Result(f"`mmkp {command.name}`, peak memory", used.megabytes, "MB")


def scaling(workload: Workload) -> Iterator[Result]:
    for command in _available(workload):
        frames = workload.count(command.frames, least=10)
        (small, _), (large, done) = command.run(workload, frames), command.run(workload, 10 * frames)
        name = f"`mmkp {command.name}`, {10 * frames:,} frames over {frames:,}"
        check = _all_done(done, 10 * frames)
        yield Result(f"{name}: CPU time", large.cpu / small.cpu, "x", check, note=f"{large.cpu:.1f} s")
        yield _memory_growth(f"{name}: memory", small, large)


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
    yield _time(name, large, check=_all_done(large.lines, repeats * len(block)))
    yield _memory_growth(f"{name} over a hundredth of it: memory", small, large)
    path.unlink()


def _available(workload: Workload) -> list[Command]:
    return [
        Command("decode", _decode, 20_000),
        Command("predict", _predict, 2000),
        Command("dataset build", _dataset, 2000),
        Command("eval", _eval, 2000),
        Command("simulate scene", _simulate, 300),
        *([Command("label", _label, 50)] if workload.footage else []),
    ]


def _time(name: str, used: Usage, check: Check | None = None) -> Result:
    return Result(name, used.cpu, check=check, note=f"{amount(used.wall, 's')} by the clock")


def _all_done(done: float | None, frames: int) -> Check | None:
    return None if done is None else Check(done == frames, f"{done:,.0f} frames out")


def _memory_growth(name: str, small: Usage, large: Usage) -> Result:
    note = f"{small.megabytes:.0f} and {large.megabytes:.0f} MB"
    return Result(name, large.megabytes / small.megabytes, "x", note=note)


def _decode(workload: Workload, frames: int) -> Run:
    used = usage("decode", workload.capture(workload.looped(frames)))
    return used, used.lines


def _predict(workload: Workload, frames: int) -> Run:
    used = usage("predict", workload.capture(workload.looped(frames)), *MOUNT_OPTIONS)
    return used, used.lines


def _dataset(workload: Workload, frames: int) -> Run:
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
    return used, sum(len(piece) for pieces in recordings_in_pieces(output) for piece in pieces)


def _eval(workload: Workload, frames: int) -> Run:
    whole, dataset = workload.recording, workload.folder / "scored.h5"

    def first(count: int) -> Recording:
        cut = {name: getattr(whole, name)[:count] for name in ("t", "joints", "valid", "part")}
        offsets = whole.offsets[: count + 1]
        return replace(whole, points=whole.points[: offsets[-1]], offsets=offsets, **cut)

    write_dataset(dataset, map(first, range(frames, 0, -len(whole))), overwrite=True)
    return usage("eval", dataset, "--part", "all", "-o", workload.folder / "report.html", "--overwrite"), None


def _simulate(workload: Workload, frames: int) -> Run:
    output = workload.folder / "simulated.bin"
    used = usage("simulate", "scene", "walk", output, "--seconds", frames / RATE, "--rate", RATE, "--overwrite")
    return used, sum(1 for _ in read_capture(output))


def _label(workload: Workload, frames: int) -> Run:
    assert workload.footage
    left, right, calibration, detector = workload.footage
    copies = [_to_and_fro(view, workload.folder / f"{number}.mp4", frames) for number, view in enumerate((left, right))]
    used = usage("label", *copies, "--calibration", calibration, "--detector", detector)
    return used, used.lines


def _to_and_fro(video: Path, copy: Path, frames: int) -> Path:
    """The video's start, played forward and backward until it is so many frames long."""
    with closing(Videos([video])) as source:
        rate, images = source.rate, [np.hstack(halves) for _, halves in islice(source.pairs(lambda _: None), 50)]
    writer = cv2.VideoWriter(str(copy), cv2.VideoWriter.fourcc(*"mp4v"), rate, size_of(images[0]))
    for image in islice(cycle(images + images[::-1]), frames):
        writer.write(image)
    writer.release()
    return copy
