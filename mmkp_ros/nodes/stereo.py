"""Two camera views in, one person's skeleton out."""

import posixpath
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic import Field
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.pointcloud2 import stamp_seconds
from mmkp_ros.core.rig import CAMERA_FRAME, RIG_FRAME
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.msg import SkeletonArray
from mmkp_ros.nodes.camera import CameraParameters, CameraReader
from mmkp_ros.nodes.support import messages
from mmkp_ros.nodes.support.base import BEST_EFFORT, IMAGES, RELIABLE, SILENT_AFTER
from mmkp_ros.nodes.support.drawing import skeleton_markers
from mmkp_ros.nodes.support.health import ERROR, WARN, Health, Meter
from mmkp_ros.nodes.support.images import IMAGE_DEPTH, ImagePublishers, described_camera, image_from
from mmkp_ros.nodes.support.sensors import SensorInput, TimePairing
from mmkp_ros.stereo.calibration import from_camera_infos
from mmkp_ros.stereo.live import LivePipeline
from mmkp_ros.stereo.movenet import MoveNet, find_detector
from mmkp_ros.stereo.video import both_views

COLOUR = (255, 255, 255)
PAUSE = 0.5  # seconds without images, after which the last skeletons stop waiting for more


class StereoParameters(CameraParameters):
    detector: str = Field("lightning", description="MoveNet: a .tflite file, or lightning to download that model.")
    publish_images: bool = Field(False, description="Publish what the cameras `left` and `right` see.")
    left_topic: str = Field(IMAGES[0], description="Without `left`: Image topic, or CompressedImage if /compressed.")
    right_topic: str = Field(IMAGES[1], description="The right view's topic; empty if the left one holds both views.")
    rectified: bool | None = Field(None, description="The images are rectified; by default, if the topic says so.")
    look_ahead: float = Field(0.19, ge=0, le=1, description="Time that a skeleton waits for later frames (s).")
    image_slop: float = Field(0.02, gt=0, le=0.5, description="Greatest time between paired images (s).")


class StereoNode(CameraReader):
    Parameters = StereoParameters

    def setup(self) -> None:
        super().setup()
        given = self.settings
        self._rectified = "image_rect" in given.left_topic if given.rectified is None else given.rectified
        self._calibration = given.load_calibration(self._rectified)
        if self._calibration is None and (given.left or not given.right_topic):
            raise MmkpError(f"{self.get_name()}: needs a `calibration`; make one with mmkp calibrate stereo")
        self._detector = find_detector(given.detector)
        MoveNet(self._detector)  # a wrong file is refused now, not at every frame
        self._camera = given.load_rig().camera_pose
        self._frame = self.frame(RIG_FRAME if self._camera else CAMERA_FRAME)
        self._skeletons = self.create_publisher(SkeletonArray, "stereo/skeletons", RELIABLE)
        self._markers = self.create_publisher(MarkerArray, "stereo/markers", RELIABLE)

        self._pipeline: LivePipeline | None = None
        self._headers: deque[Header] = deque()  # of the frames in the pipeline
        self._labelled, self._offered, self._joints = Meter(), Meter(), 0
        # Labelling has its own thread, so that it holds up neither the cameras nor this process's other nodes.
        self._waiting: deque[Callable[[], None] | None] = deque(maxlen=2)
        self._arrived = threading.Condition()
        self._worker = threading.Thread(target=self._work, name="stereo", daemon=True)
        self._images = ImagePublishers(self, self._calibration) if given.left and given.publish_images else None
        if given.left:
            self.read_cameras(self._calibration, self._on_images)
        else:
            self._subscribe([topic for topic in (given.left_topic, given.right_topic) if topic])
        self._worker.start()

    def diagnose(self, health: Health) -> None:
        super().diagnose(health)
        skipped = max(self._offered.count - self._labelled.count - len(self._waiting) - 1, 0)
        health.values |= {"labelled (Hz)": self._labelled.rate, "skipped": skipped, "joints": self._joints}
        if health.level == ERROR or any(meter.silence > SILENT_AFTER for meter in self.inputs.values()):
            health.level = ERROR
        elif self._calibration is None:
            health.summary(WARN, "waiting for both camera_info topics, as no calibration is given")
        elif self._offered.silence > SILENT_AFTER:
            health.summary(WARN, "images arrive, but none are paired; do their stamps lie within `image_slop`?")
        elif self._labelled.count > 30 and self._labelled.rate < self._offered.rate / 2:
            health.summary(WARN, "most pairs are skipped; lower the cameras' rate or size, or free a core")
        elif self._pipeline and self._pipeline.tracker:
            try:
                self._pipeline.tracker.check.raise_if_wrong(finished=True)
            except MmkpError as doubt:
                health.summary(WARN, str(doubt))

    def close(self) -> None:
        super().close()
        self._offer(None)
        self._worker.join()

    def _subscribe(self, topics: list[str]) -> None:
        receivers: list[Callable[[Any], None]] = [self._on_messages]
        if len(topics) == 2:
            pairing = TimePairing(self._on_messages, self.settings.image_slop, IMAGE_DEPTH)
            receivers = [partial(pairing.add, view) for view in range(2)]
        self._infos: dict[int, CameraInfo] = {}
        for view, (topic, receive) in enumerate(zip(topics, receivers, strict=True)):
            kind = CompressedImage if topic.endswith("/compressed") else Image
            SensorInput(self, kind, topic, receive, QoSProfile(depth=IMAGE_DEPTH))
            if self._calibration is None:
                info = posixpath.join(posixpath.dirname(topic.removesuffix("/compressed")), "camera_info")
                self.create_subscription(CameraInfo, info, self.guarded(partial(self._on_info, view)), BEST_EFFORT)

    def _on_info(self, view: int, info: CameraInfo) -> None:
        self._infos[view] = info
        if self._calibration is None and len(self._infos) == 2:
            cameras = [described_camera(self._infos[view]) for view in range(2)]
            self._calibration = from_camera_infos(cameras, "camera_info", self.settings.unit or None, self._rectified)

    def _on_messages(self, *frames: Image | CompressedImage) -> None:
        self.skews.append(abs(stamp_seconds(frames[-1].header.stamp) - stamp_seconds(frames[0].header.stamp)))
        header = Header(stamp=frames[0].header.stamp, frame_id=self._frame)
        if not stamp_seconds(header.stamp):
            header = messages.header(self.now(), self._frame)
        if self._calibration:
            self._offer(lambda: self._label(header, both_views([image_from(frame) for frame in frames])))

    def _on_images(self, times: list[float], images: list[Array]) -> None:
        self._offer(partial(self._label, messages.header(times[0], self._frame), images))
        if self._images:
            self._images.publish(times, images)

    def _offer(self, job: Callable[[], None] | None) -> None:
        """A job that has waited too long makes way. None ends the worker."""
        with self._arrived:
            if None not in self._waiting:
                self._offered.tick()
                self._waiting.append(job)
                self._arrived.notify()

    def _work(self) -> None:
        while True:
            with self._arrived:
                arrived = self._arrived.wait_for(lambda: self._waiting, PAUSE if self._headers else None)
                job = self._waiting.popleft() if arrived else self._flush
            self.guarded(job or self._flush)()
            if job is None:
                return

    def _label(self, header: Header, images: list[Array]) -> None:
        assert self._calibration
        if self._pipeline is None:
            self._pipeline = LivePipeline(self._calibration, self._detector, self._camera, self.settings.look_ahead)
        scenes = self._pipeline.step(stamp_seconds(header.stamp), images)
        self._headers.append(header)
        self._labelled.tick()
        self._publish(scenes)

    def _flush(self) -> None:
        self._publish(self._pipeline.flush() if self._pipeline else [])

    def _publish(self, scenes: list[Scene]) -> None:
        for scene in scenes:
            header = self._headers.popleft()
            self._skeletons.publish(messages.skeletons_message(header, scene.people))
            if self._markers.get_subscription_count():
                self._markers.publish(skeleton_markers(header, scene.people, COLOUR, sigmas=False))
            self._joints = sum(len(person.names) for person in scene.people)
