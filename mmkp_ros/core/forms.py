"""The known forms of other people's points, and how each is brought to our axes and to decibels."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, Cloud, no_points
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import RIG_FRAME, Axes, Radar, SnrScale


@dataclass(frozen=True)
class Form:
    """What a header or a message type says. None is what it leaves open."""

    name: str
    axes: Axes | None = None
    snr: SnrScale | None = None
    rate: float | None = None  # of its frame counter
    columns: tuple[str, ...] = ()  # that tell a table of this form, as `plain_name` gives them
    omits_empty: bool = False  # a number that its counter skips is a frame without points


OUR_CLOUD = Form("PointCloud2", "ros", "db")
# TI's ROS drivers pass on the people-tracking firmware's linear ratio in the field where they otherwise put dB.
TI_CLOUD = Form("PointCloud2 of TI's ROS driver", "ros")
RIO_CLOUD = Form("PointCloud2 of the radar-inertial odometry tools RIO and REVE", "ti", "db")
OTHER_CLOUD = Form("PointCloud2")
TI_SCAN = Form("RadarScan of TI's ROS driver", "ros", columns=("pointid", "headerstamp"))
RADAR_MSGS = Form("radar_msgs/RadarScan", "ros", "db")
DEMO_REPLAY = Form("replay of TI's visualizer", "ti", "db")
TRACKING_REPLAY = Form("replay of TI's visualizer, people tracking", "ti", "linear")
MMGAIT_77 = Form("mmGait table, 77 GHz", "ti", "linear", 10, ("frame", "obj", "intensity", "hour"), omits_empty=True)
MMGAIT_60 = Form("mmGait table, 60 GHz", "ti", "tenths", 10, ("frame", "obj", "", "hour"), omits_empty=True)
TABLES = (
    TI_SCAN,
    MMGAIT_77,
    MMGAIT_60,
    Form("table of a TI SDK 1 or 2 logger", "ti", "linear", columns=("frame", "obj", "intensity")),
    Form("table of TI's parser script", "ti", "tenths", columns=("frame", "detobj", "snr", "noise")),
    Form("table"),
)

MAX_DECIBELS = 100.0
BEHIND = 0.05  # metres
BLOCK = 1000  # points that are judged together, once a stream is under way
_AXES = {"ros": "x ahead and y left", "ti": "TI's axes, x right and y ahead"}
_SCALES = {"db": "dB", "tenths": "tenths of a dB", "linear": "a linear ratio"}
_NO_SENSOR = (RIG_FRAME, "base_link", "base_footprint", "odom", "map")
_SAY_AXES = "give --axes ti or --axes ros, or the radar's 'axes' in a rig file"
_SAY_SNR = "give --snr linear or --snr tenths, or the radar's 'snr' in a rig file"


def table_form(names: Collection[str]) -> Form:
    return next(form for form in TABLES if all(column in names for column in form.columns))


def from_spherical(ranges: Array, azimuths: Array, elevations: Array) -> Array:
    """Positions, from radians that are positive to the left and upward."""
    level = ranges * np.cos(elevations)
    return np.stack([level * np.cos(azimuths), level * np.sin(azimuths), ranges * np.sin(elevations)], axis=-1)


def from_ti_axes(points: Array) -> Array:
    turned = points.copy()
    turned[:, 0], turned[:, 1] = points[:, 1], -points[:, 0]
    return turned


def without_placeholders(points: Array) -> Array:
    """A copy. Loggers write a point at the origin for an empty frame."""
    if np.count_nonzero(points[:, 0]) == len(points):  # as is usual, and quicker to see
        return points.copy()
    return points.compress(points[:, :3].any(axis=1), axis=0)


class Reading:
    """One source's axes and SNR scale. They are settled once, and points that contradict them are refused.

    The user's word comes first, then the form's. What both leave open is REP-103 and dB, unless `sample`, the
    first clouds, rules that out and leaves one other reading. `note` is then told.
    """

    def __init__(self, form: Form, radar: Radar, sample: Sequence[Cloud], note: Callable[[str], object]) -> None:
        frames = [cloud.points for cloud in sample]
        points = np.concatenate([no_points(), *frames])
        self._form = form
        self._checks_axes = not radar.axes and not any(c.frame_id.rpartition("/")[2] in _NO_SENSOR for c in sample)
        self.axes = (form.axes or _possible_axes(points)) if self._checks_axes else radar.axes or "ros"
        self.snr = radar.snr or form.snr or _possible_scale(frames, points[:, SNR])
        if self.axes == "ti" and not (radar.axes or form.axes):
            note("its points would lie behind or beside the radar; reading them in TI's axes (--axes ti)")
        if self.snr == "linear" and not (radar.snr or form.snr):
            note("its SNR is too large for dB; reading it as a linear ratio (--snr linear)")
        self._block: list[Array] = []
        self._block_points = 0
        self._seen_ahead = False  # from then on, points beside the radar are a person who stands there
        self._axes_fault = ""
        self.snr_fault = ""  # once set, clouds have no SNR

    def __str__(self) -> str:
        return f"{self._form.name}; {_AXES[self.axes]}; SNR as {_SCALES[self.snr]}"

    def check(self, sample: Sequence[Cloud]) -> None:
        """Refuse a recording by its first clouds, before any is passed on."""
        self._judge([self._converted(cloud.points) for cloud in sample])
        if fault := self._axes_fault or self.snr_fault:
            raise MmkpError(fault)

    def apply(self, cloud: Cloud) -> Cloud:
        points = self._converted(cloud.points)
        if len(points):
            self._block.append(points)
            self._block_points += len(points)
        if self._block_points >= BLOCK:
            self._judge(self._block)
            self._block, self._block_points = [], 0
        if self._axes_fault:
            raise MmkpError(self._axes_fault)
        if self.snr_fault:
            points[:, SNR] = np.nan
        return Cloud(cloud.t, points, cloud.frame_id)

    def _converted(self, points: Array) -> Array:
        points = without_placeholders(points)
        if self.snr == "tenths":
            points[:, SNR] /= 10
        elif self.snr == "linear":
            points[:, SNR] = 10 * np.log10(np.maximum(points[:, SNR], 1))
        return from_ti_axes(points) if self.axes == "ti" else points

    def _judge(self, frames: list[Array]) -> None:
        points = np.concatenate([no_points(), *frames])
        self._axes_fault = ""
        self._seen_ahead = self._seen_ahead or (len(points) > 0 and not _beside(points))
        if self._checks_axes and (_behind(points) or (self.axes == "ros" and not self._seen_ahead and _beside(points))):
            self._axes_fault = f"read as {_AXES[self.axes]}, its points lie behind or beside the radar; {_SAY_AXES}"
        # A damaged frame or two are no reason to doubt the rest.
        if (points[:, SNR] > MAX_DECIBELS).sum() > 0.01 * len(points) and _loud_frames(frames) > 2:
            self.snr_fault = f"read as {_SCALES[self.snr]}, its SNR passes {MAX_DECIBELS:g} dB; {_SAY_SNR}"


def _many(where: Array, share: float, at_least: int = 10) -> bool:
    return bool(where.sum() > max(share * len(where), at_least))


def _behind(points: Array) -> bool:
    return _many(points[:, 0] < -BEHIND, 0.1)


def _right(points: Array) -> bool:
    return _many(points[:, 1] < -BEHIND, 0.02, 0)


def _beside(points: Array) -> bool:
    """No radar sees most of a scene over 70 degrees to its left, and nothing to its right."""
    return _many(points[:, 1] > np.maximum(3 * points[:, 0], 0.5), 0.5) and not _right(points)


def _loud_frames(frames: list[Array]) -> int:
    return sum(bool((points[:, SNR] > MAX_DECIBELS).any()) for points in frames)


def _possible_axes(points: Array) -> Axes:
    if _right(points):  # in TI's axes these would lie behind the radar
        return "ros"
    if _behind(points) or _beside(points):
        return "ti"
    if _many(points[:, 1] > points[:, 0], 0.5, 50):
        raise MmkpError(f"its points lie far to the left, or are in {_AXES['ti']}; {_SAY_AXES}")
    return "ros"


def _possible_scale(frames: list[Array], snr: Array) -> SnrScale:
    if not _many(snr > MAX_DECIBELS, 0.002, 1) or _loud_frames(frames) < min(2, len(frames)):
        return "db"
    values = np.unique(snr[np.isfinite(snr)])
    if len(values) > 4 and not (values % 1).any() and values[0] >= 50 and values[-1] < 10 * MAX_DECIBELS:
        raise MmkpError(f"its SNR, in whole numbers up to {values[-1]:g}, may be linear or tenths of a dB; {_SAY_SNR}")
    return "linear"
