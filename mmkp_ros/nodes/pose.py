"""Followed people in, skeletons out."""

from pydantic import Field

from mmkp_ros.core.pointcloud2 import stamp_seconds
from mmkp_ros.core.settings import Settings
from mmkp_ros.msg import SkeletonArray, TrackArray
from mmkp_ros.nodes.support.base import RELIABLE, MmkpNode
from mmkp_ros.nodes.support.health import Health
from mmkp_ros.nodes.support.messages import skeletons_message, tracks_from
from mmkp_ros.perception.model import load_model
from mmkp_ros.perception.monitoring.posture import PostureClassifier, PostureSettings
from mmkp_ros.perception.pose.estimator import PoseEstimator


class PoseParameters(Settings):
    model: str | None = Field(None, description="A shipped model's name, or a model's folder.")
    stature: float | None = Field(None, ge=0.8, le=2.5, description="The people's height (m); by default estimated.")
    posture: PostureSettings = PostureSettings()


class PoseNode(MmkpNode):
    Parameters = PoseParameters
    live = ("posture",)
    logs_health = False

    def setup(self) -> None:
        self._estimator = PoseEstimator(load_model(self.settings.model), self.settings.stature)
        self._postures = PostureClassifier(self.settings.posture)
        self._latency, self._greeted = 0.0, False
        self._skeletons = self.create_publisher(SkeletonArray, "skeletons", RELIABLE)
        self.listen(TrackArray, "radar/tracks", self._on_tracks)

    def retune(self) -> None:
        self._postures.settings = self.settings.posture

    def diagnose(self, health: Health) -> None:
        health.values |= {"model": self._estimator.model.card.name, "latency (ms)": 1000 * self._latency}

    def _on_tracks(self, message: TrackArray) -> None:
        t, tracks = stamp_seconds(message.header.stamp), tracks_from(message)
        people = self._postures.step(t, self._estimator.step(t, tracks), tracks)
        self._skeletons.publish(skeletons_message(message.header, people))
        self._latency = self.now() - t
        if people and not self._greeted:
            self._greeted = True
            self.get_logger().info(f"the first skeleton is on {self._skeletons.topic_name}")
