"""Where to point the detector. It is at its best on an upright person who fills the crop."""

from dataclasses import replace

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.stereo.association import VISIBLE, size_per_metre
from mmkp_ros.stereo.body import BODY, joints
from mmkp_ros.stereo.cameras import Size, StereoPair
from mmkp_ros.stereo.movenet import Crop

_SHOULDERS, _LOWER_BODY, _ENDS = joints("shoulder"), joints("hip", "knee"), joints("wrist", "ankle")
# Multiples of these, modulo 1, spread evenly however many are taken.
_IRRATIONALS = np.sqrt([2, 3, 5, 7])


def crop_about(keypoints: Array) -> Crop:
    pixels, scores = keypoints[:, :2], keypoints[:, 2]
    top, bottom = (np.average(pixels[part], axis=0, weights=scores[part] + 1e-3) for part in (_SHOULDERS, _LOWER_BODY))
    up = top - bottom
    angle = float(np.arctan2(up[0], -up[1])) if scores[_LOWER_BODY].max() > VISIBLE else 0.0
    axes = Crop(top, 1.0, angle).to_image()
    upright = pixels[scores >= min(0.2, np.median(scores))] @ axes
    margin = 1.2 if scores[_ENDS].min() > VISIBLE else 1.35  # leave room to find a lost hand or foot
    side = max(margin * np.ptp(upright, axis=0).max(), 1.4 * size_per_metre(pixels, scores), 32.0)
    return Crop(axes @ (upright.max(0) + upright.min(0)) / 2, float(side), angle)


def jittered(crop: Crop, count: int) -> Crop:
    """The `count`th of a series of slightly different crops, whose errors partly cancel."""
    x, y, zoom, turn = (count * _IRRATIONALS + 0.5) % 1 * 2 - 1
    centre = crop.centre + 0.02 * crop.side * np.array([x, y])
    side, angle = crop.side * (1 + 0.06 * zoom), crop.angle + 0.2 * turn
    return replace(crop, centre=centre, side=side, angle=angle, mirrored=count % 2 == 1)


def search_crops(size: Size) -> list[Crop]:
    """The whole image, then overlapping tiles in which a distant person is large enough to find."""
    extent = np.array(size, float)
    side = extent.max() / 2
    xs, ys = (np.linspace(side / 2, edge - side / 2, int(np.ceil(max(edge / side - 1, 0) * 2)) + 1) for edge in extent)
    tiles = [Crop(np.array([x, y]), side) for y in ys for x in xs]
    return [Crop(extent / 2, extent.max()), *sorted(tiles, key=lambda tile: np.abs(tile.centre - extent / 2).sum())]


def crop_in_other_view(pair: StereoPair, view: int, keypoints: Array) -> Crop | None:
    """Where the other camera sees this person, whose distance is guessed from their apparent size."""
    rays, scores = pair.directions(view, keypoints[:, :2]), keypoints[:, 2]
    middle = np.average(rays[BODY], axis=0, weights=scores[BODY])
    place = pair.centres[view] + middle / size_per_metre(rays, scores)
    other = 1 - view
    depth = pair.seen_from(other, place)[2]
    if depth < 0.3:
        return None
    # The other camera may hang on its side or upside down.
    upward = rays[_SHOULDERS].mean(0) - rays[_LOWER_BODY].mean(0)
    centre, above = pair.project(other, np.array([place, place + upward]))
    angle = np.arctan2(above[0] - centre[0], centre[1] - above[1]) if scores[_LOWER_BODY].max() > VISIBLE else 0
    return Crop(centre, float(2.4 * pair.lenses[other].matrix[0, 0] / depth), float(angle))
