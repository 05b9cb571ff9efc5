"""A stream of frames as stamped clouds, and what can be said of its health."""

import time
from collections import deque
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.cloud import SNR, VELOCITY, Cloud, Z
from mmkp_ros.radar.budget import frame_budget
from mmkp_ros.radar.cfg import ChirpConfig
from mmkp_ros.radar.clock import FrameClock
from mmkp_ros.radar.decoder import Decoder, Frame

_RECENT = 50  # frames
_FLAT_POINTS = 100
_RATE_TOLERANCE = 0.15
_TOLERATED_LOSS = 0.2
_NEARLY_FULL = 0.8  # of the frame budget


class Level(IntEnum):
    OK = 0
    WARN = 1
    ERROR = 2


class Finding(NamedTuple):
    """What the node's diagnostics and `mmkp doctor` tell a user."""

    level: Level
    text: str


class Stream:
    """One thread feeds it; any may ask about it."""

    def __init__(self, cfg: ChirpConfig | None, rate: float | None, now: Callable[[], float] = time.time) -> None:
        self.cfg, self.now = cfg, now
        self.rate = rate if rate is not None else cfg.rate if cfg else None
        self.budget = frame_budget(cfg) if cfg else None
        self.decoder = Decoder(cfg)
        self.clock = FrameClock(self.rate)
        self._arrivals: deque[tuple[float, int]] = deque(maxlen=_RECENT)  # steady time, and periods elapsed
        self._counts: deque[int] = deque(maxlen=_RECENT)
        self._started = time.monotonic()
        self._flat_points = 0
        self._latest = np.zeros(5, np.float32)

    def clouds(self, frames: list[Frame]) -> list[Cloud]:
        """Stamp frames that have just arrived together."""
        arrival, clouds = self.now(), []
        for index, (number, points) in enumerate(frames, start=1):
            clouds.append(Cloud(self.clock.stamp(number, arrival, len(frames) - index), points))
            self._arrivals.append((time.monotonic(), self.clock.counter.elapsed))
            self._counts.append(len(points))
            if len(points):
                self._flat_points = 0 if points[:, Z].any() else self._flat_points + len(points)
                self._latest = points[0]
        return clouds

    def interrupt(self) -> None:
        """The link broke, so the wait for it says nothing about rate."""
        while len(self._arrivals) > 1:
            self._arrivals.popleft()

    @property
    def silence(self) -> float:
        """Seconds since the last frame, or since the start."""
        return time.monotonic() - (self._arrivals[-1][0] if self._arrivals else self._started)

    @property
    def timeout(self) -> float:
        """The silence, in seconds, past which the sensor counts as dead."""
        return max(1.5, 3 * self.clock.period)

    @property
    def measured_rate(self) -> float:
        """Frames a second by the counter, lost ones included; 0 while silent."""
        arrivals = list(self._arrivals)
        if len(arrivals) < 3 or self.silence > self.timeout:
            return 0.0
        return (arrivals[-1][1] - arrivals[1][1]) / max(arrivals[-1][0] - arrivals[1][0], 1e-6)

    @property
    def has_elevation(self) -> bool:
        return self._flat_points < min(self.decoder.stats.points, _FLAT_POINTS)

    @property
    def points_a_frame(self) -> float:
        counts = list(self._counts)
        return sum(counts) / max(len(counts), 1)

    @property
    def busiest(self) -> int:
        """The most points in a recent frame."""
        return max(list(self._counts), default=0)

    def findings(self, live: bool = True) -> list[Finding]:
        """Of a stream that is flowing, the gravest first."""
        arrivals, warnings, notes = list(self._arrivals), [], []
        if cause := self.decoder.why_no_pose:
            warnings.append(cause)
        if self._flat_points >= _FLAT_POINTS:
            warnings.append(
                (self.cfg and self.cfg.why_no_pose)
                or "every z is 0, so there can be no pose: the board has no elevation antenna (xWR1642), "
                "or its .cfg leaves a transmitter off (channelCfg, chirpCfg)"
            )
        if (
            (budget := self.budget)
            and budget.halts
            and budget.can_overrun
            and self.busiest > _NEARLY_FULL * budget.points
        ):
            warnings.append(f"frames come near the {budget.points} points past which the board halts; {budget.cure}")
        if len(arrivals) == _RECENT:
            if 1 - _RECENT / (arrivals[-1][1] - arrivals[0][1] + 1) > _TOLERATED_LOSS:
                warnings.append("many frames are lost; turn off guiMonitor's heat maps, or try another USB cable")
            if live and self.rate and abs(self.measured_rate / self.rate - 1) > _RATE_TOLERANCE:
                warnings.append(f"frames do not come at the {self.rate:g} Hz given, so stamps drift; correct the rate")
        if not self.points_a_frame and not warnings:
            removal = "clutter removal" if self.cfg and self.cfg.clutter_removal else "the CFAR threshold"
            notes.append(f"the sensor works and sees nothing: nobody is here, or {removal} hides someone who is still")
        if np.isnan(self._latest[VELOCITY]):
            notes.append("no velocity: SDK 1 and 2 send Doppler bins, so give the .cfg")
        if np.isnan(self._latest[SNR]):
            notes.append("no SNR: set the points flag of guiMonitor to 1, not 2")
        return [Finding(Level.WARN, text) for text in warnings] + [Finding(Level.OK, text) for text in notes]
