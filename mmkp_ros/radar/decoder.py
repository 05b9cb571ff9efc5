"""Bytes from a TI radar's data port, in pieces of any size, to frames of points."""

from collections import deque
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import no_points
from mmkp_ros.radar.cfg import NO_POINTS_CAUSE, ChirpConfig
from mmkp_ros.radar.clock import cycle_period
from mmkp_ros.radar.framing import Contents, Kind, all_valid, lacks_checksum, read_contents, to_points, valid_points
from mmkp_ros.radar.layouts import DEMO_CLOCK, HEADERS, MAGIC, MAX_PADDING, Header, cycle_frequency

CLOCK_FRAMES = 200  # the latest, over which the period is measured
MAX_FRAME_BYTES = 1 << 19


class Frame(NamedTuple):
    number: int
    points: Array  # (N, 5) as in Cloud, in the REP-103 sensor frame


@dataclass(slots=True)
class DecoderStats:
    frames: int = 0
    points: int = 0
    damaged: int = 0  # frames dropped: cut, malformed, or holding impossible values
    resyncs: int = 0  # times that the stream was taken up again after stray bytes
    skipped_bytes: int = 0
    without_points: int = 0  # frames that count detections and carry no points


class Decoder:
    """Finds the format by itself. However the stream is split into reads, the frames are the same.

    A frame is returned by the `feed` that completes it, with one exception. If it ends in what could be the start
    of a magic word, it may be a cut frame that has run into the next one, and waits for the next byte or `flush`.

    Only SDK 1 and 2 streams need `cfg`: they give velocity in Doppler bins.
    """

    def __init__(self, cfg: ChirpConfig | None = None) -> None:
        self.stats = DecoderStats()
        self._doppler_step = cfg.doppler_step if cfg else np.nan
        self._pending = bytearray()
        self._wanted = 0  # how long _pending must grow before its frame can be whole
        self._taken = 0  # how many of its first bytes ended the last frame
        self._out_of_sync = False
        self._header: Header | None = None
        self._kind: Kind | None = None
        self._clocks: deque[tuple[int, ...]] = deque(maxlen=CLOCK_FRAMES)

    @property
    def buffered(self) -> int:
        """Bytes held back, at most a frame and two magic words."""
        return len(self._pending)

    @property
    def format(self) -> str | None:
        """The latest frames' format, in words."""
        if self._header is None:
            return None
        return f"{self._kind[0].name if self._kind else 'no points seen'}, {self._header.size}-byte header"

    @property
    def period(self) -> float | None:
        """Seconds a frame by the board's own clock; None if it sends none, as people tracking and the xWRL6432 do."""
        clocks = list(self._clocks)
        frequency = cycle_frequency(*clocks[-1][:2]) if clocks else None
        return cycle_period([(number, cycles) for _, _, number, cycles in clocks], frequency) if frequency else None

    @property
    def why_no_pose(self) -> str | None:
        """Why the frames so far cannot give pose, as far as their structure tells; None if they can."""
        if self.stats.without_points and not self.stats.points:
            return NO_POINTS_CAUSE
        return self._kind[0].why_no_pose if self._kind else None

    def feed(self, data: bytes) -> list[Frame]:
        pending = self._pending
        if pending:
            searched = max(1, len(pending) - len(MAGIC))
            pending += data
            if len(pending) < self._wanted and pending.find(MAGIC, searched) < 0:
                return []
        return self._decode(bytes(pending or data))

    def flush(self) -> list[Frame]:
        """The line has fallen quiet, so a whole frame need wait no longer. An unfinished one is kept."""
        return self._decode(bytes(self._pending), quiet=True)

    def finish(self) -> list[Frame]:
        """The stream has ended. The decoder is then ready for another."""
        return self._decode(bytes(self._pending), quiet=True, ended=True)

    def _decode(self, data: bytes, quiet: bool = False, ended: bool = False) -> list[Frame]:
        # The magic word's bytes all differ, so the last byte tells how much of one the data could end in.
        partial = MAGIC.find(data[-1]) + 1 if data else 0
        keep = len(data) - partial if partial and not ended and data.endswith(MAGIC[:partial]) else len(data)
        certain = len(data) if quiet else keep
        found: list[tuple[Kind | None, int, Contents]] = []
        taken, self._wanted = self._taken, 0

        start = data.find(MAGIC)
        while start >= 0:
            following = data.find(MAGIC, start + 8)
            limit = certain if following < 0 else following
            more_to_come = following < 0 and not ended
            contents, end = None, 0
            for header in HEADERS:
                end = start + header.size
                if end <= limit:
                    length, number, detections, tlvs = header.fields.unpack_from(data, start)
                    if not header.size <= length <= MAX_FRAME_BYTES:
                        continue
                    if not tlvs and self._header not in (None, header) and lacks_checksum(data, start, header):
                        continue  # a cut frame's counter and a zero coordinate can spell such a header
                    end = start + length
                    if end <= limit:
                        contents = read_contents(data, start, end, end, header, tlvs, detections)
                    elif following >= 0 and end - limit <= MAX_PADDING:
                        # Padding is uninitialised memory and may hold a magic word. What follows tells it from a cut.
                        if data.startswith(MAGIC, end) or (quiet and end == len(data)):
                            contents = read_contents(data, start, end, limit, header, tlvs, detections)
                        elif end + len(MAGIC) > len(data) and not ended:
                            more_to_come = True
                if contents or (end > limit and more_to_come):
                    break

            if contents:
                if start > taken or self._out_of_sync:
                    self.stats.skipped_bytes += max(0, start - taken)
                    self.stats.resyncs += self._header is not None
                    self._out_of_sync = False
                if detections and not contents[1]:
                    self.stats.without_points += 1
                self._kind = contents[0] or self._kind
                found.append((self._kind, number, contents))
                if not header.lab:
                    self._clocks.append(DEMO_CLOCK.unpack_from(data, start))
                self._header, taken = header, end
                start = following if following < 0 or following >= end else data.find(MAGIC, end)
            elif end > limit and more_to_come:
                keep, self._wanted = start, end - start
                break
            else:
                self.stats.damaged += 1
                start = following

        if keep > taken:
            self.stats.skipped_bytes += keep - taken
            self._out_of_sync = True
        self._pending, self._taken = bytearray(data[keep:]), max(0, taken - keep)
        # NumPy's cost is by the call, so each run of frames of one kind is converted at once.
        frames = [frame for kind, run in groupby(found, itemgetter(0)) for frame in self._convert(kind, list(run))]
        self.stats.frames += len(frames)
        return frames

    def _convert(self, kind: Kind | None, run: list[tuple[Kind | None, int, Contents]]) -> list[Frame]:
        records = b"".join([contents[2] for _, _, contents in run])
        if not records or kind is None:
            return [Frame(number, no_points()) for _, number, _ in run]
        layout, units, has_side_info = kind
        side_info = b"".join([contents[3] for _, _, contents in run]) if has_side_info else b""
        frames, first = [], 0
        with np.errstate(all="ignore"):  # damaged bytes make any float
            points = to_points(layout, units, records, side_info, self._doppler_step)
            valid = all_valid(points)
            for _, number, (_, count, _, _) in run:
                own = points[first : first + count] if valid else valid_points(points[first : first + count])
                first += count
                if own is None:
                    self.stats.damaged += 1
                else:
                    self.stats.points += len(own)
                    frames.append(Frame(number, own))
        return frames
