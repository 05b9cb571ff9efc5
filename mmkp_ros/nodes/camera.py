"""A pair of cameras, or of videos, as image topics."""

import statistics
from collections import deque
from collections.abc import Callable
from pathlib import Path

from pydantic import Field, model_validator

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.nodes.support.base import SILENT_AFTER, MmkpNode
from mmkp_ros.nodes.support.health import ERROR, OK, WARN, Health, Meter
from mmkp_ros.nodes.support.images import ImagePublishers
from mmkp_ros.nodes.support.parameters import RigParameters
from mmkp_ros.stereo.calibration import Calibration, read_calibration
from mmkp_ros.stereo.feed import CameraFeed

MAX_SKEW = 0.02  # seconds; it moves the labels of someone who walks by about a centimetre


class CameraParameters(RigParameters):
    left: str | None = Field(None, description="Left camera: a device, its number or a video. Alone, side by side.")
    right: str | None = Field(None, description="Right camera.")
    calibration: Path | None = Field(None, description="Stereo calibration; by default the rig file's.")
    unit: str | None = Field(None, description="The calibration's unit of length: m, cm, mm or in.")
    image_width: int = Field(0, ge=0, le=8192, description="Width of one view to ask for; 0 takes the calibration's.")
    image_height: int = Field(0, ge=0, le=8192, description="Height to ask for; 0 takes the calibration's.")
    frame_rate: float = Field(0.0, ge=0, le=240, description="Frames a second to ask for; 0 takes the source's own.")

    @model_validator(mode="after")
    def _no_right_alone(self) -> "CameraParameters":
        if self.right and not self.left:
            raise ValueError("`right` is given, so give `left` too")
        return self

    def load_calibration(self, rectified: bool = False) -> Calibration | None:
        camera = self.load_rig().camera
        path = self.calibration or (camera and camera.calibration)
        return read_calibration(path, self.unit or None, rectified) if path else None


class CameraReader(MmkpNode):
    """A node that may read a pair of cameras."""

    def setup(self) -> None:
        self._feed: CameraFeed | None = None
        self._pairs = Meter()
        self.skews: deque[float] = deque(maxlen=30)  # seconds between the two frames of the latest pairs

    def read_cameras(
        self, calibration: Calibration | None, deliver: Callable[[list[float], list[Array]], None]
    ) -> None:
        def receive(times: list[float], images: list[Array]) -> None:
            self._pairs.tick()
            self.skews.append(abs(times[1] - times[0]))
            deliver(times, images)

        given = self.settings
        calibrated = calibration.pairs[0].lenses[0].size if calibration else None
        size = (given.image_width, given.image_height) if given.image_width and given.image_height else calibrated
        sources = [source for source in (given.left, given.right) if source]
        self._feed = CameraFeed(sources, size, given.frame_rate, self.now, self.guarded(receive))

    def diagnose(self, health: Health) -> None:
        skew = statistics.median(tuple(self.skews) or [0.0])
        health.values["skew (ms)"] = 1e3 * skew
        if self._feed:
            health.values |= {"cameras (Hz)": self._pairs.rate, "unpaired": self._feed.unpaired}
            if self._feed.problem or self._pairs.silence > SILENT_AFTER:
                health.summary(ERROR, self._feed.problem or "the cameras send no frames")
        if health.level == OK and skew > MAX_SKEW:
            health.summary(WARN, "the two views are taken far apart in time; raise the cameras' frame rate")

    def close(self) -> None:
        if self._feed:
            self._feed.close()


class CameraNode(CameraReader):
    Parameters = CameraParameters

    def setup(self) -> None:
        super().setup()
        if not self.settings.left:
            raise MmkpError(f"{self.get_name()}: set `left` to a camera such as /dev/video0, or to a video")
        calibration = self.settings.load_calibration()
        self.read_cameras(calibration, ImagePublishers(self, calibration).publish)
