"""Labelling a recording, where future frames and the person's own limbs can be used."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.core.transform import Transform
from mmkp_ros.stereo.body import sure_joints
from mmkp_ros.stereo.calibration import Calibration
from mmkp_ros.stereo.cameras import OPTICAL_IN_CAMERA, StereoPair, size_of
from mmkp_ros.stereo.fitting import BodyFit
from mmkp_ros.stereo.follower import Follower, Sighting
from mmkp_ros.stereo.lag import raise_if_out_of_step
from mmkp_ros.stereo.swaps import SwapSearch, consensus, swap

WINDOW = 300  # frames fitted at once, which bounds memory
CONTEXT = 30  # of which this many at each end only steady the rest


def label_video(
    frames: Iterable[list[Array]],
    rate: float,
    calibration: Calibration,
    detector: Path,
    passes: int,
    camera: Transform | None = None,
    in_step: bool = False,
) -> Iterator[Scene]:
    """One scene for each pair of images, of which there must be at least one.

    Unless the views are known to be `in_step`, it may raise OutOfStep, and does so before the first scene.
    """
    frames = iter(frames)
    first = next(frames)
    pair = calibration.at_sizes([size_of(image) for image in first])
    follower = Follower(pair, detector, passes)

    def follow() -> Iterator[Sighting | None]:
        for frame, images in enumerate(itertools.chain([first], frames)):
            yield follower.step(frame / rate, images)
            follower.check.raise_if_wrong()
        follower.check.raise_if_wrong(finished=True)

    # The start is held back until the input has had a chance to show itself wrong, so that a refusal prints nothing.
    sightings = follow()
    start = list(itertools.islice(sightings, WINDOW))
    if not in_step:
        raise_if_out_of_step(pair, start, rate)
    return label_sightings(pair, itertools.chain(start, sightings), rate, camera)


def label_sightings(
    pair: StereoPair, sightings: Iterable[Sighting | None], rate: float, camera: Transform | None = None
) -> Iterator[Scene]:
    """One scene a frame, in the left camera's REP-103 frame, or in its parent if its pose `camera` is given."""
    placed = camera @ OPTICAL_IN_CAMERA if camera else OPTICAL_IN_CAMERA
    times = (frame / rate for frame in itertools.count())
    for person, visit in itertools.groupby(sightings, lambda sighting: sighting.id if sighting else None):
        if person is None:
            yield from (Scene(next(times)) for _ in visit)
        else:
            for points, sigmas in _fit_visit(pair, filter(None, visit), rate):
                yield Scene(next(times), sure_joints(person, placed.apply(points), sigmas))


def _fit_visit(pair: StereoPair, visit: Iterator[Sighting], rate: float) -> Iterator[tuple[Array, Array]]:
    """Joints and sigmas for each frame of one person's stay, from overlapping windows."""
    search = SwapSearch(pair)
    searched = ((seen, search.step(seen.t, consensus(seen.marks), seen.votes, seen.centre)) for seen in visit)
    measured: deque[Array] = deque(maxlen=30)
    window: list[tuple[Sighting, Array]] = []
    done = 0
    while True:
        window += itertools.islice(searched, WINDOW - len(window))
        last = len(window) < WINDOW
        swaps = search.swaps([step for _, step in window])
        marks = swap(np.stack([seen.marks for seen, _ in window], axis=1), swaps[:, :, None])
        fit = BodyFit(pair, marks, np.array([seen.centre for seen, _ in window]), 1 / rate)
        measured.append(fit.measure_limbs())
        sigmas = fit.refine(np.median(measured, axis=0))
        if last:
            # The follower waits a while for someone who has left.
            sigmas[max((index + 1 for index, (seen, _) in enumerate(window) if seen.agreed), default=0) :] = np.inf
        kept = slice(done, None if last else -CONTEXT)
        yield from zip(fit.points[kept], sigmas[kept], strict=True)
        if last:
            return
        window, done = window[-2 * CONTEXT :], CONTEXT
