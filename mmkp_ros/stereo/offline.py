"""Labelling a recording, where future frames and the person's own limbs can be used."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.core.transform import Transform
from mmkp_ros.stereo.association import VISIBLE
from mmkp_ros.stereo.body import BODY, confident_joints
from mmkp_ros.stereo.calibration import Calibration
from mmkp_ros.stereo.cameras import OPTICAL_IN_CAMERA, StereoPair, size_of
from mmkp_ros.stereo.fitting import BodyFit
from mmkp_ros.stereo.swaps import SwapSearch, median_pass, swap
from mmkp_ros.stereo.tracking import Observation, PersonTracker
from mmkp_ros.stereo.triangulation import DIRECTION, SCORE
from mmkp_ros.stereo.video import Videos

WINDOW = 300  # frames fitted at once, which bounds memory
CONTEXT = 30  # of which this many at each end only steady the rest
LAGS = (0.08, 1.0)  # seconds; a shorter one cannot be told from the detector's noise
MAX_GAP = 0.2  # metres; a wider one is a blunder, and counts as this
CLEARLY_BETTER = 0.75
MIN_JOINTS = 100


def label_videos(
    paths: list[Path],
    calibration: Calibration,
    detector: Path,
    passes: int,
    camera: Transform | None = None,
    lag: int | None = None,
    note: Callable[[str], None] = lambda _: None,
    progress: Callable[[Iterable[Any], int | None], Iterable[Any]] = lambda frames, _: frames,
) -> Iterator[Scene]:
    """One scene for each frame of the left video. `lag`, unless it is given, is found from the first frames."""
    with closing(Videos(paths)) as videos:
        rate = videos.rate
        if lag:
            videos.skip(lag > 0, abs(lag))
        frames = iter(progress(videos.pairs(note), videos.frames or None))
        first = next(frames)
        pair = calibration.at_sizes([size_of(image) for image in first])
        # The start is held back until the input has had a chance to show itself wrong, so a refusal prints nothing.
        observations = observe(pair, itertools.chain([first], frames), rate, detector, passes)
        start = list(itertools.islice(observations, WINDOW))
        if lag is None and len(paths) == 2 and (lag := find_lag(pair, start, rate)):
            order = f"{abs(lag)} frames {'later' if lag > 0 else 'earlier'} on the right"
            note(f"the videos did not start together: each instant comes {order}; starting again with --lag {lag}")
            yield from label_videos(paths, calibration, detector, passes, camera, lag, note, progress)
        else:
            unpaired = [None] * -(lag or 0)
            yield from label_observations(pair, itertools.chain(unpaired, start, observations), rate, camera)


def observe(
    pair: StereoPair, frames: Iterable[list[Array]], rate: float, detector: Path, passes: int
) -> Iterator[Observation | None]:
    tracker = PersonTracker(pair, detector, passes)
    for frame, images in enumerate(frames):
        yield tracker.step(frame / rate, images)
        tracker.check.raise_if_wrong()
    tracker.check.raise_if_wrong(finished=True)


def find_lag(pair: StereoPair, observations: Sequence[Observation | None], rate: float) -> int:
    """Frames by which each instant comes later on the right: at that lag the rays meet best."""
    bearings = np.zeros((2, len(observations), len(BODY), 6))
    for frame, seen in enumerate(observations):
        if seen:
            bearings[:, frame] = median_pass(seen.bearings)[:, BODY]
    frames = np.arange(len(observations))

    def gain(lag: int) -> float:
        """The mean gap between rays at this lag, against that at none, over the joints that both have."""
        left = frames[max(-lag, 0) : len(frames) - max(lag, 0)]
        views = np.stack([bearings[0, left], bearings[1, left + lag], bearings[1, left]])
        rays = views[:, views[..., SCORE].min(0) >= VISIBLE][..., DIRECTION]
        if rays.shape[1] < MIN_JOINTS:
            return np.inf
        shifted, plain = (np.minimum(pair.intersect(rays[[0, right]])[1], MAX_GAP).mean() + 0.002 for right in (1, 2))
        return float(shifted / plain)

    reach = min(round(LAGS[1] * rate), len(observations) // 3)
    best = min(range(-reach, reach + 1), key=gain)
    return best if abs(best) > LAGS[0] * rate and gain(best) < CLEARLY_BETTER else 0


def label_observations(
    pair: StereoPair, observations: Iterable[Observation | None], rate: float, camera: Transform | None = None
) -> Iterator[Scene]:
    """One scene a frame, in the left camera's REP-103 frame, or in its parent if its pose `camera` is given."""
    placed = camera @ OPTICAL_IN_CAMERA if camera else OPTICAL_IN_CAMERA
    times = (frame / rate for frame in itertools.count())
    for person, visit in itertools.groupby(observations, lambda observation: observation.id if observation else None):
        if person is None:
            yield from (Scene(next(times)) for _ in visit)
        else:
            for points, sigmas in _fit_visit(pair, filter(None, visit), rate):
                yield Scene(next(times), confident_joints(person, placed.apply(points), sigmas))


def _fit_visit(pair: StereoPair, visit: Iterator[Observation], rate: float) -> Iterator[tuple[Array, Array]]:
    """Joints and sigmas for each frame of one person's stay, from overlapping windows."""
    search = SwapSearch(pair)
    searched = ((seen, search.step(seen.t, median_pass(seen.bearings), seen.votes, seen.centre)) for seen in visit)
    measured: deque[Array] = deque(maxlen=30)
    window: list[tuple[Observation, Array]] = []
    done = 0
    while True:
        window += itertools.islice(searched, WINDOW - len(window))
        last = len(window) < WINDOW
        swaps = search.swaps([step for _, step in window])
        bearings = swap(np.stack([seen.bearings for seen, _ in window], axis=1), swaps[:, :, None])
        fit = BodyFit(pair, bearings, np.array([seen.centre for seen, _ in window]), 1 / rate)
        measured.append(fit.measure_limbs())
        sigmas = fit.refine(np.median(measured, axis=0))
        if last:
            # The tracker waits a while for someone who has left.
            sigmas[max((index + 1 for index, (seen, _) in enumerate(window) if seen.agreed), default=0) :] = np.inf
        kept = slice(done, None if last else -CONTEXT)
        yield from zip(fit.points[kept], sigmas[kept], strict=True)
        if last:
            return
        window, done = window[-2 * CONTEXT :], CONTEXT
