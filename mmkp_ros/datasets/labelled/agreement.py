"""Whether labels stand in their clouds."""

import numpy as np

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.datasets.labelled.recording import Recording

# With the sensors calibrated, a labelled person nearly always has a radar point this near to one of their joints.
NEAR = 0.4
BELOW_FLOOR = -0.35
UPRIGHT, AFLOAT = 1.0, 0.6  # metres: joints that reach so far up from the ankles have them no higher than this
BODY_SPANS = (0.03, 3.0)  # metres that the joints of one person may cover


def check_size(span: float, source: object, cure: str) -> None:
    """`span` is how far a typical skeleton reaches along an axis, in what should be metres."""
    if not BODY_SPANS[0] < span < BODY_SPANS[1]:
        unit = "millimetres" if span > 300 else "centimetres or inches" if span > 20 else "another unit"
        raise MmkpError(f"{source}: its skeletons are {span:.4g} m across, so they seem to be in {unit}; {cure}")


class Agreement:
    def __init__(self) -> None:
        self._frames = self._near = self._sunk = self._afloat = 0  # of the labelled frames that have points
        self._places = np.zeros((2, 3))  # the summed middles of their labels, and of their clouds

    def add(self, piece: Recording) -> None:
        ankles = np.array([name.endswith("ankle") for name in piece.joint_names])
        for frame in np.flatnonzero(piece.valid.any(axis=1) & (np.diff(piece.offsets) > 0))[::3].tolist():
            joints, points = piece.joints[frame, piece.valid[frame]], piece.cloud(frame).points[:, :3]
            self._frames += 1
            self._near += np.linalg.norm(points[:, None] - joints, axis=-1).min() < NEAR
            lowest, highest = joints[:, 2].min(), joints[:, 2].max()
            self._sunk += lowest < BELOW_FLOOR
            self._afloat += (piece.valid[frame] & ankles).any() and AFLOAT < lowest < highest - UPRIGHT
            self._places += joints.mean(axis=0), np.median(points, axis=0)

    @property
    def fault(self) -> str:
        """Empty if they agree."""
        counts = {
            f"stand over {NEAR} m from every radar point": self._frames - self._near,
            "reach below the floor": self._sunk,
            f"stand over {AFLOAT} m above the floor": self._afloat,
        }
        if not (how := next((fault for fault, count in counts.items() if 2 * count > self._frames), "")):
            return ""
        labels, points = ("x {:.2f}, y {:.2f}, z {:.2f}".format(*place / self._frames) for place in self._places)
        return f"most skeletons {how}: on average they are at {labels}, and the points at {points}"
