"""Depth from the images themselves, for cameras that stand close together.

A detector places a joint to about 2 cm. With 12 cm between the cameras and a person at 3 m, that is 70 cm of depth.
But such cameras see nearly the same picture, so the patch about a joint can be found again to a fraction of a pixel.
"""

from collections.abc import Sequence

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.stereo.association import Match
from mmkp_ros.stereo.cameras import StereoPair
from mmkp_ros.stereo.movenet import Pyramid

MAX_PARALLAX = 0.2  # radians; past it the two views differ too much, and the detections alone give depth well
SPACING = 0.01  # metres between a patch's samples
STEP = 0.005  # metres across the line of sight between the places tried
SURFACE_SIGMA = 0.04  # a patch shows the skin, not the joint
_PATCH = np.mgrid[-5:6, -5:6].reshape(2, -1).T.astype(np.float32)


def match_ranges(pair: StereoPair, pyramids: Sequence[Pyramid], person: Match) -> Array:
    """(J, 2): each left keypoint's range from the left camera, and its weight, which is zero without a clear match."""
    rays = pair.directions(0, person.keypoints[0, :, :2])
    distance = float(np.linalg.norm(person.centre))
    parallax = pair.baseline / distance
    if parallax > MAX_PARALLAX:
        return np.zeros((len(rays), 2))
    reach = int((0.025 + 0.8 * parallax) / STEP)
    inverse_step = STEP / (pair.baseline * distance)
    inverse_ranges = np.maximum(1 / distance + inverse_step * np.arange(-reach, reach + 1), 0.01)

    left = _patches(pair, 0, pyramids[0], rays[:, None] * distance, person.centre)
    right = _patches(pair, 1, pyramids[1], rays[:, None] / inverse_ranges[:, None], person.centre)
    correlations = (right @ left.transpose(0, 2, 1))[..., 0]

    best = correlations.argmax(1)
    inner = np.clip(best, 1, 2 * reach - 1)
    before, peak, after = (correlations[range(len(rays)), inner + shift] for shift in (-1, 0, 1))
    sharpness = np.maximum(2 * peak - before - after, 1e-6)
    ranges = 1 / (inverse_ranges[inner] + inverse_step * np.clip((after - before) / (2 * sharpness), -0.5, 0.5))
    # What the patches do not share acts as noise, spread over some twenty independent samples.
    sigmas = STEP * np.sqrt(np.maximum(1 - peak, 0.002) / (10 * sharpness)) / parallax
    clear = (best == inner) & (peak > 0.7)
    return np.column_stack([ranges, clear / (sigmas**2 + SURFACE_SIGMA**2)])


def _patches(pair: StereoPair, view: int, pyramid: Pyramid, places: Array, centre: Array) -> Array:
    """For `places` (J, N, 3), patches that face the cameras, each with zero mean and nearly unit length."""
    origin, *ends = pair.project(view, centre + SPACING * np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]]))
    axes = (np.array(ends) - origin).astype(np.float32)
    pixels = pair.project(view, places).astype(np.float32).reshape(-1, 1, 2) + _PATCH @ axes
    patches = pyramid.sample(pixels, float(np.linalg.norm(axes[0]))).reshape(*places.shape[:2], -1)
    patches -= patches.mean(-1, keepdims=True)
    # The added grey level keeps a blank patch from matching anything.
    return patches / np.sqrt((patches**2).sum(-1, keepdims=True) + len(_PATCH))
