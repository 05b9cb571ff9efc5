"""From radar clouds to scenes: the whole algorithm."""

from collections.abc import Iterable, Iterator
from typing import Any

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.settings import Settings
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.core.transform import Transform
from mmkp_ros.perception.frontend import Frontend, Tracked
from mmkp_ros.perception.model import Model, load_model
from mmkp_ros.perception.monitoring.monitor import Monitor, MonitorSettings
from mmkp_ros.perception.monitoring.posture import PostureClassifier
from mmkp_ros.perception.pose.estimator import PoseEstimator
from mmkp_ros.perception.tracking.tracker import TrackerSettings


class PipelineSettings(Settings):
    """Named as the nodes' parameters are."""

    tracker: TrackerSettings = TrackerSettings()
    posture: MonitorSettings = MonitorSettings()
    stature: float | None = None  # everybody's height in metres; otherwise each person's is estimated


class Pipeline:
    """The same three stages as the fusion, pose and monitor nodes, so a replay gives what the live run gave."""

    def __init__(self, rig: Rig, model: Model | None = None, settings: PipelineSettings | None = None) -> None:
        settings = settings or PipelineSettings()
        self.frontend = Frontend(rig, settings.tracker)
        self.pose = PoseEstimator(model or load_model(), settings.stature)
        self.postures = PostureClassifier(settings.posture)
        self.monitor = Monitor(rig, settings.posture)

    def step(
        self, cloud: Cloud, radar: int = 0, pose: Transform | None = None, odometry: Transform | None = None
    ) -> list[Scene]:
        """Take a cloud as `Frontend.step` does. One radar gives one scene a cloud; several give one a merged cloud."""
        frames = self.frontend.step(cloud, radar, pose, odometry)
        return [self._scene(frame) for frame in frames] if self.frontend.placed else [Scene(cloud.t)]

    def finish(self) -> list[Scene]:
        """The scenes still owed at the end of a recording."""
        return [self._scene(frame) for frame in self.frontend.finish()]

    def replay(self, frames: Iterable[Cloud | tuple[Any, ...]]) -> Iterator[Scene]:
        """The scenes of a whole recording: of the first radar's clouds, or of tuples of the arguments of `step`."""
        for frame in frames:
            yield from self.step(frame) if isinstance(frame, Cloud) else self.step(*frame)
        yield from self.finish()

    def _scene(self, frame: Tracked) -> Scene:
        t = frame.cloud.t
        skeletons = self.postures.step(t, self.pose.step(t, frame.tracks), frame.tracks)
        self.monitor.see(frame.cloud)
        scene = self.monitor.step(t, skeletons)
        return Scene(t, scene.people, scene.events, frame.cloud, frame.tracks)
