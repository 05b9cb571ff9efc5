"""The camera's pose against the radar, and the radar's delay, from one person walking about."""

import itertools
from collections.abc import Iterable

import numpy as np
from scipy.optimize import approx_fprime

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.transform import Transform
from mmkp_ros.stereo.alignment.likelihood import DELAY, GEOMETRY, PRIOR_SIGMAS, ROTATION, TRANSLATION, EchoModel
from mmkp_ros.stereo.alignment.rigid import Alignment, fit_rigid, spread
from mmkp_ros.stereo.alignment.trajectory import Trajectory

MAX_SECONDS = 180  # of a recording that are used, from the person's first appearance
MIN_FRAMES, MAX_FRAMES = 100, 1800
POINTS_A_FRAME = 12
MAX_DELAY = 1.0
MIN_SPREAD = 0.3
HEIGHT_SIGMA = 0.005
MAX_SIGMAS = (0.05, 2.0, 0.02)  # metres, degrees, seconds
DEGREES = 180 / np.pi
ADVICE = "walk for two minutes, alone and wholly in view of both sensors, to and fro and from side to side"


def align_by_walk(
    clouds: Iterable[Cloud], labels: Iterable[tuple[float, Skeleton]], source: str, height: float | None = None
) -> Alignment:
    """From clouds in the radar's sensor frame, stereo skeletons with their times, and the radar's height if known."""
    body, moving = _read(clouds, labels, source)
    times = np.array([cloud.t for cloud in moving])
    camera, delay = _initial_guess(body, times, np.array([_densest(cloud.points) for cloud in moving]), source)

    usable = np.flatnonzero(body.is_complete(times - delay))
    usable = usable[:: len(usable) // MAX_FRAMES + 1]
    times, centres = times[usable], camera.apply(body.centres(times[usable] - delay))
    points = _near([moving[frame].points for frame in usable], centres)
    # A few of the frames bring the fit near, at a fraction of the cost.
    few = slice(None, None, len(times) // 250 + 1)
    model = EchoModel(body, times[few], points[few], camera, delay)
    params, _ = _fisher_scoring(model, times[few], np.zeros(len(PRIOR_SIGMAS)))
    if height is not None and abs(model.floor(params)[1] - height) > 0.3:
        raise MmkpError(
            f"{source}: puts the radar {model.floor(params)[1]:.2f} m above the floor, not the {height:g} m "
            "given; correct the height, or leave it out"
        )
    model = EchoModel(body, times, points, camera, delay)
    params, covariance = _fisher_scoring(model, times, params, height)

    _, echoes, residuals = model.scores(params)
    explained = float(echoes.sum() / np.isfinite(points[..., 0]).sum())
    variances = np.diag(covariance)
    sigmas = np.sqrt([variances[TRANSLATION].sum(), variances[ROTATION].sum(), variances[DELAY]]) * (1, DEGREES, 1)
    if explained < 0.5 or (sigmas > MAX_SIGMAS).any():
        raise MmkpError(
            f"{source}: the walk fixes the pose only to {100 * sigmas[0]:.0f} cm and {sigmas[1]:.1f} degrees and the "
            f"delay to {1000 * sigmas[2]:.0f} ms, and explains {explained:.0%} of the points; {ADVICE}"
        )
    up, height = model.floor(params)
    tilt, roll = np.degrees([np.arcsin(-up[0]), np.arctan2(up[1], up[2])]).tolist()
    metres, azimuth, elevation, speed = np.median(np.abs(residuals[echoes > 0.5]), axis=0) * (1, DEGREES, DEGREES, 1)
    summary = f"""radar frames: {len(times)}; the body explains {explained:.0%} of the points about it
median residuals: {metres:.3f} m in range, {azimuth:.1f} and {elevation:.1f} degrees, {speed:.2f} m/s
scatter of the result: {100 * sigmas[0]:.1f} cm, {sigmas[1]:.2f} degrees, {1e3 * sigmas[2]:.1f} ms
radar delay: {1e3 * model.delay(params):.0f} ms
radar, from the floor: height {height:.3f} m, tilt {tilt:.1f}, roll {roll:.1f}"""
    mount = {"height": round(height, 3), "tilt": round(tilt, 2), "roll": round(roll, 2)}
    return Alignment(model.camera(params), summary, model.delay(params), mount)


def _read(
    clouds: Iterable[Cloud], labels: Iterable[tuple[float, Skeleton]], source: str
) -> tuple[Trajectory, list[Cloud]]:
    """The person, and the moving points of the same stretch of time."""
    seen: list[tuple[float, Skeleton]] = []
    for t, person in labels:
        if seen and not -MAX_DELAY < t - seen[0][0] < MAX_SECONDS:
            break
        if not seen or t > seen[-1][0]:
            seen.append((t, person))
    if not seen:
        raise MmkpError(f"{source}: the cameras saw nobody; {ADVICE}")
    start, end = seen[0][0] - MAX_DELAY, seen[-1][0] + MAX_DELAY
    during = (cloud for cloud in itertools.takewhile(lambda cloud: cloud.t < end, clouds) if cloud.t > start)
    moving = [Cloud(cloud.t, _thinned(cloud.points[cloud.points[:, VELOCITY] != 0], 200)) for cloud in during]
    if not moving:
        raise MmkpError(f"{source}: no radar frame is stamped while the cameras see someone; do the clocks agree?")
    if not any(cloud.points[:, 2].any() for cloud in moving):
        raise MmkpError(f"{source}: the radar gives no moving points with an elevation")
    return Trajectory(seen), [cloud for cloud in moving if len(cloud.points)]


def _thinned(points: Array, most: int) -> Array:
    return points[np.linspace(0, len(points) - 1, most).astype(int)] if len(points) > most else points


def _densest(points: Array) -> Array:
    apart = np.linalg.norm((points[:, None, :3] - points[:, :3]) * (1, 1, 0.5), axis=-1)
    return np.median(points[apart[(apart < 0.4).sum(1).argmax()] < 0.7, :3], axis=0)


def _initial_guess(body: Trajectory, times: Array, centres: Array, source: str) -> tuple[Transform, float]:
    """Lay the person's path on that of the radar's points, at each delay in turn."""
    guesses = []
    for delay in np.arange(-MAX_DELAY, MAX_DELAY + 0.01, 0.05):
        whole = body.is_complete(times - delay)
        path, target = body.centres(times[whole] - delay), centres[whole]
        if len(path) < MIN_FRAMES:
            raise MmkpError(
                f"{source}: only {len(path)} radar frames have moving points while the cameras see a whole person, "
                f"and {MIN_FRAMES} are needed; {ADVICE}"
            )
        if spread(path) < MIN_SPREAD:
            raise MmkpError(f"{source}: the person kept to one spot or one line, which leaves a turn open; {ADVICE}")
        errors = np.zeros(len(path))
        for _ in range(8):
            camera = fit_rigid(path, target, 1 / (1 + (errors / 0.3) ** 2) ** 2)
            errors = np.linalg.norm(camera.apply(path) - target, axis=1)
        guesses.append((np.median(errors), float(delay), camera))
    error, delay, camera = min(guesses, key=lambda guess: guess[0])
    if error > 0.45 or abs(delay) > MAX_DELAY - 0.01:
        raise MmkpError(
            f"{source}: the radar's points do not follow the person that the cameras see (off by {error:.2f} m); "
            f"someone else may be moving, or the clocks differ by more than {MAX_DELAY:g} s"
        )
    return camera, delay


def _near(frames: list[Array], centres: Array) -> Array:
    """(F, P, 5): a few of each frame's points about the person. More would add little, as they share their errors."""
    chosen = np.full((len(frames), POINTS_A_FRAME, 5), np.nan)
    for row, points, middle in zip(chosen, frames, centres, strict=True):
        near = points[np.linalg.norm(points[:, :3] - middle, axis=1) < 1.4]
        # Weak points are more often side lobes, or bounces off the floor.
        stronger = np.argsort(-near[:, SNR], kind="stable")[: max(len(near) // 3, POINTS_A_FRAME // 2)]
        near = _thinned(near[np.sort(stronger)] if np.isfinite(near[:, SNR]).all() else near, POINTS_A_FRAME)
        row[: len(near)] = near
    return chosen


def _fisher_scoring(model: EchoModel, times: Array, start: Array, height: float | None = None) -> tuple[Array, Array]:
    """The parameters and their covariance, by Fisher scoring."""
    params = start.copy()
    # The points of one frame err together, so all of them tell about as much as two would.
    worth = 2 / POINTS_A_FRAME
    for _ in range(40):
        prior, gradient = np.diag(PRIOR_SIGMAS**-2), -params / PRIOR_SIGMAS**2
        if height is not None:
            slope = approx_fprime(params, lambda nudged: model.floor(nudged)[1]) / HEIGHT_SIGMA
            prior += np.outer(slope, slope)
            gradient += slope * (height - model.floor(params)[1]) / HEIGHT_SIGMA
        gradients = model.scores(params)[0] * worth
        flat = gradients.reshape(-1, len(params))
        inverse = np.linalg.inv(flat.T @ flat / worth + prior)
        step = inverse @ (flat.sum(0) + gradient)
        params += step / max(np.abs(step / PRIOR_SIGMAS).max() / 0.5, 1)
        if (step**2 < 0.02 * np.diag(inverse))[GEOMETRY].all():
            break
    # The scatter between stretches of the walk shows the errors that last longer than a frame.
    stretches = np.add.reduceat(gradients.sum(1), np.unique(times // 2, return_index=True)[1])
    return params, inverse @ (stretches.T @ stretches + prior) @ inverse
