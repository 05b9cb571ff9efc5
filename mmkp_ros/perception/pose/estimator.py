"""Tracks in, skeletons out."""

import math
from dataclasses import replace

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.stature import stature_of
from mmkp_ros.core.track import Track
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.pose.features import FeatureExtractor, View
from mmkp_ros.perception.pose.gait import GaitLayer
from mmkp_ros.perception.pose.steps import StepTracker

# How fast a joint may wander, in m / sqrt(s), without the radar seeing it move.
UNSEEN_DIFFUSION = 0.05
# Metres: how far along the line of sight a skeleton may lie from its track, if the points are this high.
MAX_DEPTH_GAP = 0.35
UPRIGHT_HEIGHT = 0.7
STATURES = (0.8, 2.5)
STATURE_FRAMES = 20  # over which a network's own idea of the stature is averaged
MAX_INTERVAL = 0.5
_FLOOR = np.array([1, 1, 0], np.float32)


class PoseEstimator:
    """Keeps a history and a network state for each track, for as long as the track lives."""

    def __init__(self, model: Model, stature: float | None = None) -> None:
        """`stature` is everybody's height in metres. Without it, each person's is estimated over their whole track."""
        if stature is not None and not STATURES[0] <= stature <= STATURES[1]:
            raise MmkpError(f"stature: {stature:g} is not between {STATURES[0]} and {STATURES[1]} metres")
        if stature and np.isnan(stature_of(np.zeros((len(model.card.joints), 3)), model.card.joints)):
            raise MmkpError(f"stature: the model {model.card.name} gives no limb that could be scaled to it")
        self.model = model
        self._stature = stature
        self._people: dict[int, _Person] = {}

    def step(self, t: float, tracks: list[Track]) -> list[Skeleton]:
        self._people = {track.id: self._people.get(track.id) or _Person(self.model, self._stature) for track in tracks}
        skeletons = (self._people[track.id].step(t, track) for track in tracks)
        return [skeleton for skeleton in skeletons if skeleton]

    def reset(self) -> None:
        self._people.clear()


class _Person:
    """Works in a frame that is fixed to the ground, so that a rig's own motion moves no limb."""

    def __init__(self, model: Model, stature: float | None) -> None:
        self._model, self._stature = model, stature
        self._extractor = FeatureExtractor(model.card.inputs)
        self._state = model.first_state
        self._window: tuple[Array, ...] = ()
        self._steps, self._gait = StepTracker(), GaitLayer(model.card.joints)
        self._last: tuple[float, Array, Array, Array | None] | None = None  # time, track position, joints, sigmas
        self._t = -math.inf
        self._frames, self._own_stature = 0, 0.0

    def step(self, t: float, in_rig: Track) -> Skeleton | None:
        track = _on_ground(in_rig)
        gait = None
        if view := self._extractor.extract(t, track):
            joints, sigmas, gait = self._infer(view, track)
            self._last = (t, track.position, joints, sigmas)
        elif self._last:
            # Radar shows only what moves: with no points the last pose holds, wherever the track has gone.
            then, position, joints, sigmas = self._last
            x, y, _ = (track.position - position).tolist()
            drift = math.sqrt(UNSEEN_DIFFUSION**2 * abs(t - then) + (x * x + y * y) / 4)
            joints, sigmas = np.add(joints, (x, y, 0)), None if sigmas is None else np.hypot(sigmas, drift)
        else:
            return None
        interval, self._t = min(abs(t - self._t), MAX_INTERVAL), t
        velocity = complex(*track.velocity[:2].tolist())
        self._steps.step(interval, abs(velocity), gait)
        joints = self._gait.step(interval, joints, velocity, self._steps)
        return Skeleton(
            track.id,
            self._model.card.joints,
            track.rig_pose.inverse().apply(joints) if track.rig_pose else joints,
            sigmas,
            velocity=in_rig.velocity,
            unseen=track.unseen,
            gait=self._steps.gait,
        )

    def _infer(self, view: View, track: Track) -> tuple[Array, Array | None, Array | None]:
        """The joints, and their sigmas and the evidence of steps if the network gives those."""
        self._slide(self._model.encode(view.points[None, None], view.context[None, None]))
        outputs = self._model.run(self._window, self._state)
        self._state = outputs.get("state")
        joints = _on_track(view.to_rig(self._resized(outputs["joints"][0])), view.axes[:, 0], track)
        sigmas = outputs["sigma"][0] * self._model.card.sigma_scale if "sigma" in outputs else None
        return joints, sigmas, outputs["gait"][0] if "gait" in outputs else None

    def _resized(self, joints: Array) -> Array:
        """To the given stature, about the spot on the floor under the body."""
        if not self._stature:
            return joints
        self._frames += 1
        own = float(stature_of(joints, self._model.card.joints))
        self._own_stature += (own - self._own_stature) / min(self._frames, STATURE_FRAMES)
        under = joints.mean(axis=0) * _FLOOR
        return under + (joints - under) * (self._stature / self._own_stature)

    def _slide(self, frame: tuple[Array, ...]) -> None:
        """Append a frame to the window. At first, copies of it stand for the past."""
        length = self._model.card.inputs.window
        if length == 1:
            self._window = frame
        elif self._window:
            pairs = zip(self._window, frame, strict=True)
            self._window = tuple(np.concatenate([past[:, 1:], new], axis=1) for past, new in pairs)
        else:
            self._window = tuple(new.repeat(length, axis=1) for new in frame)


def _on_ground(track: Track) -> Track:
    if not (pose := track.rig_pose):
        return track
    moved = {name: pose.apply(getattr(track, name)) for name in ("position", "points", "sensor")}
    return replace(track, **moved, velocity=pose.rotation @ track.velocity)  # type: ignore[arg-type]


def _on_track(joints: Array, sight: Array, track: Track) -> Array:
    """Radar measures range well, yet a network may take a slowly approaching trunk for the arms of somebody behind."""
    gap = float(track.position.dot(sight)) - sum(joints.dot(sight).tolist()) / len(joints)
    if abs(gap) < MAX_DEPTH_GAP or track.position[2] < UPRIGHT_HEIGHT:
        return joints
    return joints + sight * (gap - math.copysign(MAX_DEPTH_GAP, gap))
