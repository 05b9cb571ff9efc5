"""The floor that people cover, as points for a robot to avoid."""

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import no_points
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.state import Occupant

SPACING = 0.05  # metres, as Nav2's usual costmap cell
HEIGHT = 0.3  # within the heights that Nav2's collision monitor reads by default
LYING_REACH = 0.9  # from the hips to the head or the feet


def footprints(people: list[Skeleton], lost: list[Occupant], padding: float) -> Array:
    """Grid points, as the rows of a cloud. A person without a skeleton may lie any way, and gets a disc."""
    shapes = [_around(person.positions[:, :2], padding) for person in people]
    shapes += [_around(np.array([person.position[:2]]), LYING_REACH + padding) for person in lost]
    return np.concatenate([no_points(), *shapes])


def _around(centres: Array, radius: float) -> Array:
    reach = np.arange(-np.ceil(radius / SPACING), np.ceil(radius / SPACING) + 1)
    square = np.add.outer(reach, 1j * reach).ravel()
    disc = square[np.abs(square) <= radius / SPACING + 1e-6]
    cells = SPACING * np.unique(np.add.outer(np.rint(centres / SPACING) @ (1, 1j), disc))
    points = np.zeros((len(cells), 5), np.float32)
    points[:, 0], points[:, 1], points[:, 2] = cells.real, cells.imag, HEIGHT
    return points
