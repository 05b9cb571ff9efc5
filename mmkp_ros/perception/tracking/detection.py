"""What one frame says of one target."""

from typing import NamedTuple


class Detection(NamedTuple):
    """A target's points, each weighted by its nearness."""

    number: float = 0.0
    moving: float = 0.0  # the share with Doppler
    fresh: float = 0.0  # the share that moves where nothing did of late
    position: complex = 0j
    height: float = 0.0
    range: float = 0.0
    depth: float = 0.0  # standard deviations: in range, on the floor plan and in height
    width: float = 0.0
    tallness: float = 0.0
    doppler: float = 0.0
    speed: float = 0.0  # the Doppler's root mean square
    snr: float = 0.0  # 0 where the radar gives none
