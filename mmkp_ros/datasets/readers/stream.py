"""What the readers share: the options, a look at a recording's first frames, and the frames' times."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError, printable
from mmkp_ros.core.forms import Form, Reading
from mmkp_ros.core.radar_messages import SAME_BUNCH, Debuncher
from mmkp_ros.core.rig import Radar, Rig, load_rig
from mmkp_ros.core.transform import Transform
from mmkp_ros.radar.clock import MAX_GAP, FrameCounter

Note = Callable[[str], object]
Item = TypeVar("Item")

SAMPLE_POINTS, SAMPLE_FRAMES = 20_000, 2000
RATE_TOLERANCE = 0.25
_MAX_TABLE_GAP = 10**6  # frames; a table may have no rows for a long time


def ignore(_: str) -> None:
    pass


@dataclass(frozen=True)
class ReadOptions:
    """What a user may say about a recording."""

    rig_file: Path | None = None
    height: float | None = None
    tilt: float | None = None
    topic: str | None = None
    cfg: Path | None = None
    rate: float | None = None
    axes: str | None = None
    snr: str | None = None
    units: str | None = None
    columns: str | None = None
    note: Note = ignore  # hears what was inferred or skipped
    explain: Note = ignore  # hears how the recording is read
    needs_time: bool = True  # if not, frames without a clock have a time of NaN
    sample_points: int = SAMPLE_POINTS  # that are read before the first frame is given

    def rig(self, recorded: Rig | None = None) -> Rig:
        rig = recorded if recorded and not self.rig_file else load_rig(self.rig_file)
        return rig.with_first_radar(height=self.height, tilt=self.tilt, axes=self.axes, snr=self.snr)

    def about(self, path: Path) -> "ReadOptions":
        """With every remark led by the file's name."""

        def named(hear: Note) -> Note:
            return lambda text: hear(printable(f"{path}: {text}"))

        return replace(self, note=named(self.note), explain=named(self.explain))


class RadarFrame(NamedTuple):
    """The arguments of `Pipeline.step`."""

    cloud: Cloud  # in the sensor's frame
    radar: int = 0
    pose: Transform | None = None  # of that frame in `rig`, by TF
    odometry: Transform | None = None  # of `rig` in a frame that is fixed to the world


class LoggedFrame(NamedTuple):
    """A frame of a text file, with the counter and the time that it has."""

    number: int | None
    stamp: float | None
    points: Array


def look_ahead(
    items: Iterable[Item], points: Callable[[Item], Array], options: ReadOptions
) -> tuple[list[Item], Iterator[Item]]:
    """The first frames, and all the frames."""
    items, sample, count = iter(items), [], 0
    for item in items:
        sample.append(item)
        count += len(points(item))
        if count >= options.sample_points or len(sample) == SAMPLE_FRAMES:
            break
    return sample, chain(sample, items)


def converter(form: Form, radar: Radar, sample: list[Cloud], options: ReadOptions) -> Callable[[Cloud], Cloud]:
    """What brings a recording's clouds to REP-103 and dB, or refuses them."""
    reading = Reading(form, radar, sample, options.note)
    reading.check(sample)
    options.explain(str(reading))

    def convert(cloud: Cloud) -> Cloud:
        cloud = reading.apply(cloud)
        if reading.snr_fault:
            raise MmkpError(reading.snr_fault)
        return cloud

    return convert


def logged_clouds(frames: Iterable[LoggedFrame], form: Form, radar: Radar, options: ReadOptions) -> Iterator[Cloud]:
    """Timed by the rate given, else by the form's, else by the file's own clock."""
    sample, frames = look_ahead(frames, lambda frame: frame.points, options)
    if not sample:
        raise MmkpError("has no frame")
    convert = converter(form, radar, [Cloud(0.0, frame.points) for frame in sample], options)
    if form.rate and (stale := _stale_frames(sample, form.rate)):
        options.note(f"left out its first {stale} frames, which the serial port still held from an earlier run")
        sample, frames = sample[stale:], islice(frames, stale, None)
    time = _clock(sample, form, options)
    yield from (convert(Cloud(time(frame), frame.points)) for frame in frames)


def _clock(sample: list[LoggedFrame], form: Form, options: ReadOptions) -> Callable[[LoggedFrame], float]:
    stamps = [frame.stamp or 0.0 for frame in sample]
    steps = np.diff(stamps)
    if sample[0].stamp is None or (len(steps) and not steps.any()):
        return _by_counter(sample, form, options)
    # A counter keeps better time than stamps that are coarse, or that the host gave to several frames at once.
    uneven = steps.min(initial=np.inf) < max(SAME_BUNCH, _middle(steps) / 4)
    if sample[0].number is not None and (form.rate or uneven):
        return _by_counter(sample, form, options)
    period, first, scale = _middle(np.diff(list(map(Debuncher(stamps).time, stamps)))), 0.0, 1.0
    if options.rate and period > 0 and abs(period * options.rate - 1) > RATE_TOLERANCE:
        options.note(f"its times say {1 / period:.3g} frames a second; using the {options.rate:g} that was given")
        first, scale = stamps[0], 1 / (period * options.rate)
    options.explain("timed by its stamps" + (f", {1 / (period * scale):.3g} frames a second" if period else ""))
    debuncher = Debuncher(stamps)
    return lambda frame: (debuncher.time(frame.stamp or 0.0) - first) * scale


def _by_counter(sample: list[LoggedFrame], form: Form, options: ReadOptions) -> Callable[[LoggedFrame], float]:
    rate, source = options.rate or form.rate, "as given" if options.rate else "as its form or chirp file says"
    if sample[0].stamp is not None and not options.rate and (not rate or _contradicted(rate, sample)):
        rate, source = _fitted_rate(sample[len(sample) // 2 :] if rate else sample), "fitted to its stamps"
    if not rate and options.needs_time:
        raise MmkpError("does not say how many frames a second it has; give --rate or --cfg")
    options.explain(f"timed by its frame counter at {rate:.4g} Hz, {source}" if rate else "has no clock")
    counter, max_gap = FrameCounter(), MAX_GAP if form.rate else _MAX_TABLE_GAP

    def counted(frame: LoggedFrame) -> float:
        counter.advance(frame.number or 0, max_gap)
        return counter.elapsed / (rate or np.nan)

    return counted


def _middle(steps: Array) -> float:
    return float(np.median(steps)) if len(steps) else 0.0


def _last_restart(sample: list[LoggedFrame]) -> int:
    return int(np.flatnonzero(np.diff([frame.number or 0 for frame in sample], prepend=np.inf) < 0)[-1])


def _fitted_rate(sample: list[LoggedFrame]) -> float | None:
    """From the frames at which the stamp moves on, since the counter last restarted."""
    numbers, stamps = np.array([frame[:2] for frame in sample[_last_restart(sample) :]], float).T
    moved = np.flatnonzero(np.diff(stamps) > SAME_BUNCH) + 1
    if len(moved) < 2 or (seconds := stamps[moved[-1]] - stamps[moved[0]]) <= 0:
        return None
    return float((numbers[moved[-1]] - numbers[moved[0]]) / seconds) or None


def _contradicted(rate: float, sample: list[LoggedFrame]) -> bool:
    """Whether the stamps keep steadily to another rate. A port's backlog, read at over 50 frames a second, does not."""
    half, quarter = (_fitted_rate(sample[-len(sample) // part :]) or np.nan for part in (2, 4))
    return half < 50 and abs(half / quarter - 1) < 0.1 and abs(half / rate - 1) > RATE_TOLERANCE


def _stale_frames(sample: list[LoggedFrame], rate: float) -> int:
    """The frames before the counter restarts, if they were logged far faster than the radar makes them."""
    stamps = [frame.stamp or 0.0 for frame in sample[: _last_restart(sample)]]
    hurried = stamps and sample[0].stamp is not None and 0 <= stamps[-1] - stamps[0] < 0.5 * len(stamps) / rate
    return len(stamps) if hurried else 0
