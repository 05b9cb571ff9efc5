"""Bytes to points, against the loop that one would write for the SDK 3 demo alone."""

import struct
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from mmkp_ros.bench.results import Check, Result, share_check
from mmkp_ros.bench.timing import Job, compare
from mmkp_ros.bench.workload import Workload, on_the_wire
from mmkp_ros.radar.decoder import Decoder
from mmkp_ros.radar.layouts import MAGIC

_HEADER, _TLV = struct.Struct("<12xI4xI8xI4x"), struct.Struct("<2I")
_POINT, _SIDE_INFO = struct.Struct("<4f"), struct.Struct("<2h")


def run(workload: Workload) -> Iterator[Result]:
    for size, clouds in workload.sizes((200, 20, 4)):
        frames = list(on_the_wire(clouds))
        for manner, reads in (("from a file", [b"".join(frames)]), ("frame by frame", frames)):
            ours, peers = partial(_ours, reads), {"`struct` loop": partial(_struct_job, reads)}
            yield from compare(f"Decoding {size} {manner}", ours, peers, same_frames, workload.count(15))


def same_frames(ours: Sequence[Any], theirs: Sequence[Any]) -> Check:
    same = sum(
        number == peer_number and len(points) == len(rows) and np.allclose(points, np.reshape(rows, (-1, 5)))
        for (number, points), (peer_number, rows) in zip(ours, theirs, strict=False)
    )
    return share_check(same / max(len(ours), len(theirs), 1), 1, "of frames equal")


def _ours(reads: list[bytes]) -> list[Any]:
    decoder = Decoder()
    return [frame for data in reads for frame in decoder.feed(data)]


def _struct_job(reads: list[bytes]) -> Job:
    return lambda: [frame for data in reads for frame in _struct_loop(data)]


def _struct_loop(data: bytes) -> Iterator[tuple[int, list[tuple[float, ...]]]]:
    """Knows one format, expects whole frames and checks nothing."""
    start = data.find(MAGIC)
    while start >= 0:
        length, number, tlvs = _HEADER.unpack_from(data, start)
        at, payloads = start + _HEADER.size, {}
        for _ in range(tlvs):
            tag, size = _TLV.unpack_from(data, at)
            at += 8 + size
            payloads[tag] = data[at - size : at]
        records = zip(_POINT.iter_unpack(payloads[1]), _SIDE_INFO.iter_unpack(payloads.get(7, b"")), strict=False)
        yield number, [(y, -x, z, velocity, snr * 0.1) for (x, y, z, velocity), (snr, _) in records]
        start = data.find(MAGIC, start + length)
