"""Tracks in, skeletons out."""

import math

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.track import Track
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.pose.features import FeatureExtractor

# How fast a joint may wander, in m / sqrt(s), without the radar seeing it move.
UNSEEN_DIFFUSION = 0.05
# Metres: how far along the line of sight a skeleton may lie from its track, if the points are this high.
MAX_DEPTH_GAP = 0.35
UPRIGHT_HEIGHT = 0.7


class PoseEstimator:
    """Keeps a history and a network state for each track, for as long as the track lives."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._people: dict[int, _Person] = {}

    def step(self, t: float, tracks: list[Track]) -> list[Skeleton]:
        self._people = {track.id: self._people.get(track.id) or _Person(self.model) for track in tracks}
        skeletons = (self._people[track.id].step(t, track) for track in tracks)
        return [skeleton for skeleton in skeletons if skeleton]

    def reset(self) -> None:
        self._people.clear()


class _Person:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._extractor = FeatureExtractor(model.card.inputs)
        self._state = model.first_state
        self._window: tuple[Array, ...] = ()
        self._last_seen: tuple[float, Track, Skeleton] | None = None

    def step(self, t: float, track: Track) -> Skeleton | None:
        if not len(track.points):
            return self._hold(t, track)
        card = self._model.card
        view = self._extractor.extract(t, track)
        self._slide(self._model.encode(view.points[None, None], view.context[None, None]))
        outputs = self._model.run(self._window, self._state)
        self._state = outputs.get("state")
        sigmas = outputs["sigma"][0] * card.sigma_scale if "sigma" in outputs else None
        skeleton = Skeleton(
            track.id, card.joints, _on_track(view.to_rig(outputs["joints"][0]), view.axes[:, 0], track), sigmas
        )
        self._last_seen = (t, track, skeleton)
        return skeleton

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

    def _hold(self, t: float, track: Track) -> Skeleton | None:
        """Radar shows only what moves: with no points the last pose holds, wherever the track has gone."""
        if not self._last_seen:
            return None
        then, seen, skeleton = self._last_seen
        moved = (track.position - seen.position) * (1, 1, 0)
        variance = UNSEEN_DIFFUSION**2 * abs(t - then) + float(moved @ moved) / 4
        sigmas = None if skeleton.sigmas is None else np.sqrt(skeleton.sigmas**2 + variance)
        return Skeleton(track.id, skeleton.names, skeleton.positions + moved, sigmas)


def _on_track(joints: Array, sight: Array, track: Track) -> Array:
    """Radar measures range well, yet a network may take a slowly approaching trunk for the arms of somebody behind."""
    gap = float((track.position - joints.sum(axis=0) / len(joints)) @ sight)
    if abs(gap) < MAX_DEPTH_GAP or track.position[2] < UPRIGHT_HEIGHT:
        return joints
    return joints + sight * (gap - math.copysign(MAX_DEPTH_GAP, gap))
