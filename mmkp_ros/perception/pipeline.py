"""From radar clouds to scenes: the whole algorithm."""

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.perception.frontend import Frontend, Tracked
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.monitoring.monitor import Monitor
from mmkp_ros.perception.pose.estimator import PoseEstimator


class Pipeline:
    """The same three stages as the fusion, pose and monitor nodes, so a replay gives what the live run gave."""

    def __init__(self, rig: Rig, model: Model) -> None:
        self.frontend = Frontend(rig)
        self.pose = PoseEstimator(model)
        self.monitor = Monitor(rig)

    def step(self, cloud: Cloud, radar: int = 0) -> list[Scene]:
        """Take a cloud in its sensor's frame. One radar gives one scene a cloud; several give one a merged cloud."""
        frames = self.frontend.step(cloud, radar)
        if not self.frontend.placed:
            return [Scene(cloud.t)]
        return [self.describe(frame) for frame in frames]

    def finish(self) -> list[Scene]:
        """The scenes still owed at the end of a recording."""
        return [self.describe(frame) for frame in self.frontend.finish()]

    def describe(self, frame: Tracked) -> Scene:
        skeletons = self.pose.step(frame.cloud.t, frame.tracks)
        return self.monitor.step(frame.cloud.t, skeletons)
