"""One radar frame."""

from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.arrays import Array

X, Y, Z, VELOCITY, SNR = range(5)
MAX_POINTS = 20_000


@dataclass(frozen=True, slots=True)
class Cloud:
    """Points as float32 rows of x, y, z (m), velocity (m/s, positive receding) and SNR (dB).

    Positions are finite. Velocity and SNR are NaN where the sensor lacks them.
    """

    t: float
    points: Array
    frame_id: str = ""


def no_points() -> Array:
    return np.empty((0, 5), np.float32)
