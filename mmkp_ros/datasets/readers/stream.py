"""What the readers share: the options, a look at a recording's first frames, and the frames' times."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, dropwhile, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Cloud, no_points
from mmkp_ros.core.errors import MmkpError, Note, ignore, printable
from mmkp_ros.core.forms import Form, Reading, without_placeholders
from mmkp_ros.core.radar_messages import SAME_BUNCH, Debuncher
from mmkp_ros.core.rig import Radar, Rig, load_rig
from mmkp_ros.core.transform import Transform
from mmkp_ros.radar.clock import MAX_GAP, FrameCounter

SAMPLE_POINTS, SAMPLE_FRAMES = 20_000, 2000
RATE_TOLERANCE = 0.25
_MAX_TABLE_GAP = 10**6  # frames; a table may have no rows for a long time
_LONGEST_DELAY = 5.0  # seconds by which a host may stamp a frame late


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


@dataclass(frozen=True)
class Source:
    rig: Rig
    frames: Iterator[RadarFrame]
    length: int | None = None  # in frames, where known


class LoggedFrame(NamedTuple):
    """A frame of a text file, with the counter and the time that it has."""

    number: int | None
    stamp: float | None
    points: Array


def look_ahead[Item](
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
    if form.omits_empty:  # time starts with the first point, whether or not placeholders precede it
        frames = dropwhile(lambda frame: not len(without_placeholders(frame.points)), frames)
    steps = np.diff([frame.stamp or 0.0 for frame in sample])
    stamped = sample[0].stamp is not None and (steps.any() or not len(steps))
    # A counter keeps better time than stamps that are coarse, or that the host gave to several frames at once.
    uneven = steps.min(initial=np.inf) < max(SAME_BUNCH, _middle(steps) / 4)
    if not stamped or (sample[0].number is not None and (form.rate or uneven)):
        yield from map(convert, _by_counter(frames, _counter_rate(sample, form, options), form))
    else:
        yield from map(convert, _by_stamps(frames, [frame.stamp or 0.0 for frame in sample], options))


def _by_stamps(frames: Iterable[LoggedFrame], stamps: list[float], options: ReadOptions) -> Iterator[Cloud]:
    steps = np.diff(list(map(Debuncher(stamps).time, stamps)))
    single = steps[(steps > 0) & (steps < 1.75 * _middle(steps))]  # a longer one holds frames without points
    period, first, scale = float(single.mean()) if len(single) else 0.0, 0.0, 1.0
    if options.rate and period and abs(period * options.rate - 1) > RATE_TOLERANCE:
        options.note(f"its times say {1 / period:.3g} frames a second; using the {options.rate:g} that was given")
        first, scale = stamps[0], 1 / (period * options.rate)
    options.explain("timed by its stamps" + (f", {1 / (period * scale):.3g} frames a second" if period else ""))
    debuncher = Debuncher(stamps)
    return (Cloud((debuncher.time(frame.stamp or 0.0) - first) * scale, frame.points) for frame in frames)


def _by_counter(frames: Iterable[LoggedFrame], rate: float, form: Form) -> Iterator[Cloud]:
    counter, before = FrameCounter(), None
    for frame in frames:
        max_gap = _possible_gap(before, frame, rate) if before and form.rate else _MAX_TABLE_GAP
        first_missing, before = counter.elapsed + 1, frame
        counter.advance(frame.number or 0, max_gap)
        if form.omits_empty:
            yield from (Cloud(n / rate, no_points()) for n in range(first_missing, counter.elapsed)[:MAX_GAP])
        yield Cloud(counter.elapsed / rate, frame.points)


def _counter_rate(sample: list[LoggedFrame], form: Form, options: ReadOptions) -> float:
    rate, source = options.rate or form.rate, "as given" if options.rate else "as its form or chirp file says"
    if sample[0].stamp is not None and not options.rate and (not rate or _contradicted(rate, sample)):
        rate, source = _fitted_rate(sample[len(sample) // 2 :] if rate else sample), "fitted to its stamps"
    if not rate and options.needs_time:
        raise MmkpError("does not say how many frames a second it has; give --rate or --cfg")
    options.explain(f"timed by its frame counter at {rate:.4g} Hz, {source}" if rate else "has no clock")
    return rate or np.nan


def _possible_gap(before: LoggedFrame, frame: LoggedFrame, rate: float) -> float:
    """The most that the counter can have risen by, given the stamps. More is a restart or a damaged number."""
    waited = (frame.stamp or 0.0) - (before.stamp or 0.0)
    return min(_MAX_TABLE_GAP, rate * (2 * max(0.0, waited) + _LONGEST_DELAY))


def _middle(steps: Array) -> float:
    return float(np.median(steps)) if len(steps) else 0.0


def _fitted_rate(sample: list[LoggedFrame]) -> float | None:
    """From the frames at which the stamp moves on, since the counter last restarted."""
    numbers, stamps = np.array([frame[:2] for frame in sample], float).T
    restart = np.flatnonzero(np.diff(numbers, prepend=np.inf) < 0).max(initial=0)
    moved = np.flatnonzero(np.diff(stamps[restart:]) > SAME_BUNCH) + restart + 1
    if len(moved) < 2 or (seconds := stamps[moved[-1]] - stamps[moved[0]]) <= 0:
        return None
    return float((numbers[moved[-1]] - numbers[moved[0]]) / seconds) or None


def _contradicted(rate: float, sample: list[LoggedFrame]) -> bool:
    """Whether the stamps keep steadily to another rate. A port's backlog, read at over 50 frames a second, does not."""
    half, quarter = (_fitted_rate(sample[-len(sample) // part :]) or np.nan for part in (2, 4))
    return half < 50 and abs(half / quarter - 1) < 0.1 and abs(half / rate - 1) > RATE_TOLERANCE


def _stale_frames(sample: list[LoggedFrame], rate: float) -> int:
    """The frames before a break in the counter, if they were logged far faster than the radar makes them."""
    stale = 0
    for i, (before, frame) in enumerate(pairwise(sample), start=1):
        if not 0 <= (frame.number or 0) - (before.number or 0) <= _possible_gap(before, frame, rate):
            if before.stamp is None or not 0 <= before.stamp - (sample[stale].stamp or 0.0) < (i - stale) / rate / 2:
                break
            stale = i
    return stale
