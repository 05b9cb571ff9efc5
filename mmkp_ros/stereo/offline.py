"""Labelling a recording, where future frames and the person's own limbs can be used."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.skeleton import Scene, Skeleton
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
LAGS = (0.025, 1.0)  # seconds; a shorter one cannot be told from the detector's noise
MAX_GAP = 0.2  # metres; a wider one is a blunder, and counts as this
# The gaps at a lag must be this share of those at none. A short lag gains less, and does less harm if it is wrong.
LONG_LAG, LONG_GAIN, SHORT_GAIN = 0.08, 0.75, 0.92
MIN_JOINTS = 100
MAX_BRIDGED = 0.15  # seconds between two pairs over which a left frame without a partner is interpolated

Timed = tuple[float, Observation | None]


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
    unpaired: deque[float] = deque()
    notes: list[str] = []
    with closing(Videos(paths, lag=lag or 0)) as videos:
        videos.on_unpaired_left = unpaired.append
        frames = iter(progress(videos.pairs(notes.append), videos.frames or None))
        first = next(frames)
        pair = calibration.at_sizes([size_of(image) for image in first[1]])
        # The start is held back until the input has had a chance to show itself wrong, so a refusal prints nothing.
        observations = observe(pair, itertools.chain([first], frames), detector, passes)
        start = list(itertools.islice(observations, WINDOW))
        if lag is None and len(paths) == 2 and (lag := round(find_lag(pair, start) * videos.rate)):
            order = f"{abs(lag)} frames {'later' if lag > 0 else 'earlier'} on the right"
            order += f", a skew of {1e3 * abs(lag) / videos.rate:.0f} ms"
            note(f"the videos did not start together: each instant comes {order}; starting again with --lag {lag}")
            yield from label_videos(paths, calibration, detector, passes, camera, lag, note, progress)
            return
        before = Scene(-np.inf)
        for scene in label_observations(pair, itertools.chain(start, observations), camera):
            while unpaired and unpaired[0] < scene.t:
                yield _between(before, scene, unpaired.popleft())
            yield (before := scene)
    for text in notes:
        note(text)


def observe(
    pair: StereoPair, frames: Iterable[tuple[float, list[Array]]], detector: Path, passes: int
) -> Iterator[Timed]:
    tracker = PersonTracker(pair, detector, passes)
    for t, images in frames:
        yield t, tracker.step(t, images)
        tracker.check.raise_if_wrong()
    tracker.check.raise_if_wrong(finished=True)


def find_lag(pair: StereoPair, observations: Sequence[Timed]) -> float:
    """Seconds by which each instant comes later on the right: at that lag the rays meet best."""
    bearings = np.zeros((2, len(observations), len(BODY), 6))
    for frame, (_, seen) in enumerate(observations):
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

    period = float(np.median(np.diff([t for t, _ in observations]))) if len(observations) > 1 else 1.0
    reach = min(round(LAGS[1] / period), len(observations) // 3)
    best = min(range(-reach, reach + 1), key=gain)
    seconds = abs(best) * period
    better = gain(best) < (LONG_GAIN if seconds > LONG_LAG else SHORT_GAIN)
    return best * period if better and seconds > LAGS[0] else 0


def label_observations(
    pair: StereoPair, observations: Iterable[Timed], camera: Transform | None = None
) -> Iterator[Scene]:
    """One scene a frame, in the left camera's REP-103 frame, or in its parent if its pose `camera` is given."""
    placed = camera @ OPTICAL_IN_CAMERA if camera else OPTICAL_IN_CAMERA
    for person, visit in itertools.groupby(observations, lambda timed: timed[1] and timed[1].id):
        if person is None:
            yield from (Scene(t) for t, _ in visit)
        else:
            for t, points, sigmas in _fit_visit(pair, (seen for _, seen in visit if seen)):
                yield Scene(t, confident_joints(person, placed.apply(points), sigmas))


def _between(before: Scene, after: Scene, t: float) -> Scene:
    if after.t - before.t > MAX_BRIDGED or not (before.people and after.people):
        return Scene(t)
    (first,), (last,) = before.people, after.people
    names = tuple(name for name in first.names if name in last.names and first.id == last.id)
    early, late = ([person.names.index(name) for name in names] for person in (first, last))
    assert first.sigmas is not None and last.sigmas is not None
    share = (t - before.t) / (after.t - before.t)
    positions = (1 - share) * first.positions[early] + share * last.positions[late]
    person = Skeleton(first.id, names, positions, np.maximum(first.sigmas[early], last.sigmas[late]))
    return Scene(t, [person] if names else [])


def _fit_visit(pair: StereoPair, visit: Iterator[Observation]) -> Iterator[tuple[float, Array, Array]]:
    """The time, joints and sigmas of each frame of one person's stay, from overlapping windows."""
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
        times = [seen.t for seen, _ in window]
        fit = BodyFit(pair, bearings, np.array([seen.centre for seen, _ in window]), np.array(times))
        measured.append(fit.measure_limbs())
        sigmas = fit.refine(np.median(measured, axis=0))
        if last:
            # The tracker waits a while for someone who has left.
            sigmas[max((index + 1 for index, (seen, _) in enumerate(window) if seen.agreed), default=0) :] = np.inf
        kept = slice(done, None if last else -CONTEXT)
        yield from zip(times[kept], fit.points[kept], sigmas[kept], strict=True)
        if last:
            return
        window, done = window[-2 * CONTEXT :], CONTEXT
