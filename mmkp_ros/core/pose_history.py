"""A moving frame's pose at any recent instant."""

from bisect import bisect
from collections import deque

from mmkp_ros.core.transform import Transform

MAX_AGE = 0.5  # seconds between an instant and the nearest pose


class PoseHistory:
    def __init__(self) -> None:
        self._poses: deque[tuple[float, Transform]] = deque(maxlen=200)

    def add(self, t: float, pose: Transform) -> None:
        if self._poses and t < self._poses[-1][0]:
            self._poses.clear()
        if not self._poses or t > self._poses[-1][0]:
            self._poses.append((t, pose))

    def at(self, t: float) -> Transform | None:
        """Unlike tf2 this also extrapolates, since a cloud is usually newer than the newest pose."""
        from scipy.spatial.transform import Rotation

        if len(self._poses) < 2:
            return None
        after = min(max(bisect(self._poses, t, key=lambda entry: entry[0]), 1), len(self._poses) - 1)
        (t0, first), (t1, second) = self._poses[after - 1], self._poses[after]
        if min(abs(t - t0), abs(t - t1)) > MAX_AGE:
            return None
        step, share = first.inverse() @ second, (t - t0) / (t1 - t0)
        turn = Rotation.from_rotvec(share * Rotation.from_matrix(step.rotation).as_rotvec())
        return first @ Transform(turn.as_matrix(), share * step.translation)
