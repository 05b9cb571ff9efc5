"""Clouds from the messages of radar drivers, live or recorded: any object with a message's attributes."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mmkp_ros.core import forms
from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import MAX_POINTS, SNR, VELOCITY, Cloud, no_points
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.forms import Form, Reading, from_spherical
from mmkp_ros.core.pointcloud2 import OUR_FIELDS, points_from_message, stamp_seconds, usable_points
from mmkp_ros.core.rig import Radar

MIN_PERIOD = 1e-4
SAME_BUNCH = 0.004  # seconds; no radar's frames come faster
SCAN_GAP = 0.025  # seconds between two of TI's point messages that parts frames, whatever their ids
RESENT_POINTS = 6  # this many points do not recur bit for bit by chance
_LONGEST_STEP = 0.25  # seconds; a longer one holds frames without points
_TI_POINT_STEP = 32
_FORMS_BY_STEP = {4 * len(OUR_FIELDS): forms.OUR_CLOUD, _TI_POINT_STEP: forms.TI_CLOUD}  # both have our fields
_RIO_FIELDS = {"x", "y", "z", "snr_db", "v_doppler_mps"}


def is_scan_type(message_type: str) -> bool:
    """radar_msgs' RadarScan, or that of one of the many forks of TI's driver."""
    return message_type.endswith("/RadarScan")


def starts_scan(point_id: float, t: float, last_id: float, last_t: float) -> bool:
    """TI's driver numbers each frame's points from 0, and then leaves some out."""
    return point_id <= last_id or abs(t - last_t) > SCAN_GAP


class Debuncher:
    """Spreads out frames that a host stamped together, since they came in one read of the serial port."""

    def __init__(self, stamps: Sequence[float] = ()) -> None:
        """`stamps` are some of the stream's, from which the period is known from the start."""
        self._steps = deque(np.clip(np.diff(stamps[:17]), 0, _LONGEST_STEP).tolist(), maxlen=16)
        self._stamp = self._t = np.inf

    def time(self, stamp: float) -> float:
        step, self._stamp = stamp - self._stamp, stamp
        if step < 0:  # the clock went back: by that much, however far the frames before were spread
            self._t = self._t + step if step > -np.inf else stamp
            return self._t
        self._steps.append(min(step, _LONGEST_STEP))
        period = sum(self._steps) / len(self._steps)
        self._t = max(stamp, self._t + (0.9 * period if step < SAME_BUNCH else min(period, step) / 2))
        return self._t


class MessageReader:
    """Turns one topic's messages into clouds in the driver's own axes and SNR scale, and mends their times."""

    def __init__(self, debunch: bool = True, own_rig: bool = False) -> None:
        """`own_rig` says that our radar node sent them, which never sends a cloud twice."""
        self._own_rig = own_rig
        self.form: Form = forms.OTHER_CLOUD
        self.resent = 0  # clouds in a row that only repeated the one before, under a new stamp
        self._stamp = self._received = self._t = 0.0
        self._content = b""
        self._scan: list[tuple[float, ...]] = []
        self._scan_start = Cloud(0.0, no_points())
        self._point_id = 0
        self._time: Callable[[float], float] = Debuncher().time if debunch else float

    def read(self, message: Any, received: float) -> list[Cloud]:
        """The cloud that this message completes, if any."""
        header = getattr(message, "header", None)
        stamp, frame_id = (stamp_seconds(header.stamp), header.frame_id.lstrip("/")) if header else (0.0, "")
        if hasattr(message, "point_id"):
            return self._add_point(message, stamp or received, frame_id)
        points = self._points(message)
        content, stuck = points.tobytes(), abs(stamp - self._stamp) < MIN_PERIOD
        repeated = content == self._content
        self._t = self._t + received - self._received if stuck and self._stamp else stamp or received
        self._stamp, self._received, self._content = stamp, received, content
        if repeated and stuck:  # TI's driver publishes its last cloud again for each frame without points
            return [Cloud(self._time(self._t), no_points(), frame_id)]
        # Other drivers publish on a timer, and go on after the radar has stopped. From ours, a still room may repeat.
        if repeated and self.form is forms.OUR_CLOUD:
            repeated = not self._own_rig and bool((np.abs(points[:, VELOCITY]) > 0).any())
        self.resent = self.resent + 1 if repeated and len(points) else 0
        return [] if self.resent * len(points) >= RESENT_POINTS else [Cloud(self._time(self._t), points, frame_id)]

    def finish(self) -> list[Cloud]:
        """The frame of TI's point messages that no later point has ended."""
        if not self._scan:
            return []
        with np.errstate(over="ignore"):
            points, self._scan = usable_points(np.array(self._scan, np.float32)), []
        if not points[:, SNR].any():  # under SDK 3 the driver never sets it
            points[:, SNR] = np.nan
        return [replace(self._scan_start, t=self._time(self._scan_start.t), points=points)]

    def _add_point(self, message: Any, t: float, frame_id: str) -> list[Cloud]:
        self.form = forms.TI_SCAN
        ended = starts_scan(message.point_id, t, self._point_id, self._stamp) or len(self._scan) == MAX_POINTS
        clouds = self.finish() if ended else []
        if not self._scan:
            self._scan_start = Cloud(t, no_points(), frame_id)
        self._point_id, self._stamp = message.point_id, t
        self._scan.append(tuple(getattr(message, name, np.nan) for name in ("x", "y", "z", "velocity", "intensity")))
        return clouds

    def _points(self, message: Any) -> Array:
        if hasattr(message, "returns"):
            self.form = forms.RADAR_MSGS
            return _points_of_returns(message.returns)
        if not hasattr(message, "point_step"):
            raise MmkpError("its messages are neither PointCloud2, radar_msgs' RadarScan nor TI's RadarScan")
        points = points_from_message(message)
        if len(points):  # an empty cloud may have no fields
            self.form = _cloud_form(tuple([field.name for field in message.fields]), message.point_step)
        # TI's driver leaves velocity at 0 under SDK 1 and 2, whose fixed-point positions tell them from a still room.
        if (
            message.point_step == _TI_POINT_STEP
            and (points[:, VELOCITY] == 0).all()
            and not (points[:, :3] * 1024 % 1).any()
        ):
            points[:, VELOCITY] = np.nan
        return points


def _cloud_form(fields: tuple[str, ...], point_step: int) -> Form:
    if fields == OUR_FIELDS:
        return _FORMS_BY_STEP.get(point_step, forms.OTHER_CLOUD)
    return forms.RIO_CLOUD if set(fields) - {"noise_db", "range"} == _RIO_FIELDS else forms.OTHER_CLOUD


def _points_of_returns(returns: Any) -> Array:
    if len(returns) > MAX_POINTS:
        raise MmkpError(f"a scan of {len(returns)} returns is past the limit of {MAX_POINTS}")
    rows = [(echo.range, echo.azimuth, echo.elevation, echo.doppler_velocity, echo.amplitude) for echo in returns]
    with np.errstate(over="ignore", invalid="ignore"):
        points = np.array(rows, np.float32).reshape(-1, 5)
        points[:, :3] = from_spherical(*points[:, :3].T)
    return usable_points(points)


class CloudReader:
    """A live topic's clouds in REP-103 axes and dB. With nothing to look ahead at, the first points fix the reading."""

    def __init__(self, radar: Radar) -> None:
        self._radar = radar
        self._messages = MessageReader()
        self._reading: Reading | None = None

    @property
    def warning(self) -> str:
        """What is wrong with a topic whose clouds are still passed on, or held back as stale."""
        if self._messages.resent > 10:
            return "its driver sends the same cloud again and again"
        return self._reading.snr_fault if self._reading else ""

    def read(self, message: Any, received: float) -> list[Cloud]:
        """The cloud that this message completes, if any. Raises while the points contradict their axes."""
        clouds = self._messages.read(message, received)
        if not self._reading and clouds and len(clouds[0].points):
            form, radar = self._messages.form, self._radar
            if form.axes == "ti" and radar.height is None and not radar.axes:
                raise MmkpError("its points are in TI's axes; give the radar 'axes: ti', or 'ros' if TF turns them")
            self._reading = Reading(replace(form, axes=form.axes or "ros"), radar, clouds, lambda _: None)
        return [self._reading.apply(cloud) for cloud in clouds] if self._reading else clouds
