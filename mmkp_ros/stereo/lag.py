"""Finding out that two videos did not start together: their rays then meet better some frames apart."""

from collections.abc import Sequence

import numpy as np

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.stereo.body import BODY
from mmkp_ros.stereo.cameras import StereoPair
from mmkp_ros.stereo.follower import Sighting
from mmkp_ros.stereo.pairing import SEEN
from mmkp_ros.stereo.swaps import consensus
from mmkp_ros.stereo.triangulation import DIRECTION, SCORE

LAGS = (0.08, 1.0)  # seconds; a shorter one cannot be told from the detector's noise
MAX_GAP = 0.2  # metres; a wider one is a blunder, and counts as this
CLEARLY_BETTER = 0.75
MIN_JOINTS = 100


class OutOfStep(MmkpError):
    def __init__(self, lag: int) -> None:
        order = "later" if lag > 0 else "earlier"
        super().__init__(
            f"the videos did not start together: each instant comes {abs(lag)} frames {order} on the right"
        )
        self.lag = lag


def raise_if_out_of_step(pair: StereoPair, sightings: Sequence[Sighting | None], rate: float) -> None:
    marks = np.zeros((2, len(sightings), len(BODY), 6))
    for frame, seen in enumerate(sightings):
        if seen:
            marks[:, frame] = consensus(seen.marks)[:, BODY]
    frames = np.arange(len(sightings))

    def gain(lag: int) -> float:
        """The mean gap between rays at this lag, against that at none, over the joints that both have."""
        left = frames[max(-lag, 0) : len(frames) - max(lag, 0)]
        views = np.stack([marks[0, left], marks[1, left + lag], marks[1, left]])
        rays = views[:, views[..., SCORE].min(0) >= SEEN][..., DIRECTION]
        if rays.shape[1] < MIN_JOINTS:
            return np.inf
        shifted, plain = (np.minimum(pair.intersect(rays[[0, right]])[1], MAX_GAP).mean() + 0.002 for right in (1, 2))
        return float(shifted / plain)

    reach = min(round(LAGS[1] * rate), len(sightings) // 3)
    best = min(range(-reach, reach + 1), key=gain)
    if abs(best) > LAGS[0] * rate and gain(best) < CLEARLY_BETTER:
        raise OutOfStep(best)
