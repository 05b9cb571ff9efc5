"""Timing ours and its peers by turns, so that whatever else the machine does slows all alike."""

import statistics
import time
import timeit
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from mmkp_ros.bench.results import Check, Result

Job = Callable[[], Sequence[Any]]  # does a batch of work, and gives one output an item


def race(jobs: Sequence[Job], rounds: int) -> list[tuple[float, Sequence[Any]]]:
    """Each job's median CPU seconds an item, and its outputs, which come from a first round that is not timed."""
    outputs = [job() for job in jobs]
    laps = [[timeit.timeit(job, timer=time.process_time, number=1) for job in jobs] for _ in range(rounds)]
    return [
        (statistics.median(seconds) / max(len(output), 1), output)
        for seconds, output in zip(zip(*laps, strict=True), outputs, strict=True)
    ]


def compare(
    name: str, ours: Job, peers: Mapping[str, Callable[[], Job]], check: Callable[[Any, Any], Check], rounds: int
) -> Iterator[Result]:
    """A result for each peer. A peer is a function that imports its library and gives its job."""
    jobs, missing = {}, {}
    for peer, make_job in peers.items():
        try:
            jobs[peer] = make_job()
        except ImportError as error:
            missing[peer] = str(error)
    (seconds, outputs), *others = race([ours, *jobs.values()], rounds)
    for peer, (peer_seconds, expected) in zip(jobs, others, strict=True):
        yield Result(name, seconds, "s", check(outputs, expected), peer, peer_seconds)
    yield from (Result(name, seconds, peer=peer, note=why) for peer, why in missing.items())
