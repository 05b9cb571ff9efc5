"""How likely a radar's points are, given the body that the cameras saw and the radar's pose and delay.

The middle of a cloud is not the middle of a body: echoes come from the near side, from whichever limbs move, and from
wherever the beam is strong. So this is a mixture model: each point is the echo of one scatterer on the body, by its
range, angles and Doppler speed. The noise and the mixture's weights are estimated along with the pose.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY
from mmkp_ros.core.transform import Transform
from mmkp_ros.stereo.alignment.trajectory import ON_LEGS, PARTS, RADII, Trajectory

DOF = 4  # degrees of freedom of the Student-t noise
CLUTTER_DENSITY = 0.004  # of points that are no echo of the body, per metre, sine, sine and m/s
# A beam that is 6 dB down at 50 degrees favours a body's inner side, which would pass for a radar further back.
BEAM = 2.4
# The paths to the body's scatterers, then those to the legs by way of the floor.
_PATHS = np.concatenate([np.arange(len(PARTS)), ON_LEGS])
_KINDS = np.column_stack([np.eye(PARTS.max() + 1)[PARTS[_PATHS]], np.arange(len(_PATHS)) >= len(PARTS)])

# The parameters, and the standard deviation of each about its initial value.
ROTATION, TRANSLATION, DELAY, DEPTH = slice(0, 3), slice(3, 6), 6, 7
GEOMETRY, NOISE, SHARES = slice(0, 8), slice(8, 16), slice(16, None)
PRIOR_SIGMAS = np.array([*[0.5] * 3, *[1.0] * 3, 0.2, 0.05, *[1.5] * 8, *[2.0] * (_KINDS.shape[1] + 3)])
_VERTICAL = [0, 1, 5]  # roll, pitch and height
# Each measure has a fixed noise, and one that grows with: nothing, nearness (twice), and the scatterer's speed.
_FIRST_NOISE = np.array([[0.1, 0.06, 0.12, 0.2], [0.01, 0.1, 0.1, 0.1]])


def spherical(positions: Array) -> Array:
    """Range, and the sines of azimuth and elevation, which are what a radar's antennas measure."""
    ranges = np.linalg.norm(positions, axis=-1, keepdims=True) + 1e-6
    return np.concatenate([ranges, positions[..., 1:] / ranges], axis=-1)


class EchoModel:
    def __init__(self, body: Trajectory, times: Array, points: Array, camera: Transform, delay: float) -> None:
        """`points` (F, P, 5) are each frame's, NaN where it has fewer. `camera` and `delay` are first guesses."""
        self._body, self._times, self._camera, self._delay = body, times, camera, delay
        measured = np.concatenate([spherical(points[..., :3]), points[..., VELOCITY, None]], axis=-1)
        self._known = np.isfinite(measured)[:, :, None].astype(np.float32)
        self._measured = np.nan_to_num(measured)[:, :, None].astype(np.float32)

    def camera(self, params: Array) -> Transform:
        turn = Rotation.from_rotvec(params[ROTATION]).as_matrix()
        return Transform(turn @ self._camera.rotation, self._camera.translation + params[TRANSLATION])

    def delay(self, params: Array) -> float:
        return float(self._delay + params[DELAY])

    def floor(self, params: Array) -> tuple[Array, float]:
        """The floor's normal in the radar's frame, and the radar's height above it."""
        camera, (up, height) = self.camera(params), self._body.floor
        return camera.rotation @ up, float(height - camera.rotation @ up @ camera.translation)

    def scores(self, params: Array) -> tuple[Array, Array, Array]:
        """Each point's gradient (F, P, params) of its log likelihood, its odds of being an echo, its residuals."""
        expected, speeds = self._expected(params)
        steps = 1e-4 * np.eye(len(params))[GEOMETRY]
        jacobian = np.stack([self._expected(params + step)[0] - expected for step in steps], -1) / 1e-4
        # Range and speed hint at height only faintly, so that a slightly late echo would outvote the elevations.
        jacobian[..., 0, _VERTICAL] = jacobian[..., 3, _VERTICAL] = 0

        nearness = 1 / expected[..., 0]
        growth = np.stack([np.ones_like(speeds), nearness, nearness, speeds], -1)
        fixed, growing = (_FIRST_NOISE * np.exp(params[NOISE].reshape(2, 4))) ** 2
        variances = fixed + growing * growth**2
        features = self._share_features(expected)
        shares = np.exp(features @ params[SHARES] - BEAM * expected[..., 1] ** 2)
        shares /= shares.sum(1, keepdims=True)

        sigmas = np.sqrt(variances, dtype=np.float32)[:, None]
        residuals = (self._measured - expected.astype(np.float32)[:, None]) * self._known
        errors = residuals / sigmas
        spread = 1 + errors**2 / DOF
        densities = (0.375 / sigmas / (spread**2 * np.sqrt(spread))) * self._known + (1 - self._known)
        likelihoods = shares.astype(np.float32)[:, None] * densities.prod(-1) * self._known[..., 0]
        posteriors = likelihoods / (likelihoods.sum(-1, keepdims=True) + np.float32(CLUTTER_DENSITY))
        influences = posteriors[..., None] * (1 + 1 / DOF) * errors / spread

        frames, count = posteriors.shape[:2]
        geometry = (influences / sigmas).reshape(frames, count, -1) @ jacobian.reshape(frames, -1, len(steps))
        of_noise = influences * errors - posteriors[..., None] * self._known
        of_fixed = np.einsum("fpkm,fkm->fpm", of_noise, (fixed / variances).astype(np.float32))
        of_shares = posteriors @ (features - shares[:, None] @ features)
        gradients = np.concatenate([geometry, of_fixed, of_noise.sum(2) - of_fixed, of_shares], axis=-1)
        likeliest = np.take_along_axis(residuals, posteriors.argmax(-1)[..., None, None], axis=2)[:, :, 0]
        return gradients, posteriors.sum(-1), likeliest

    def _expected(self, params: Array) -> tuple[Array, Array]:
        """What the radar would measure of each scatterer (F, scatterers, 4), and how fast the scatterer moves."""
        camera = self.camera(params)
        positions, velocities = self._body.scatterers(self._times - self.delay(params))
        up, height = self._body.floor
        legs = positions[:, ON_LEGS]
        mirrored = spherical(camera.apply(legs - 2 * (legs @ up + height)[..., None] * up))
        positions, velocities = camera.apply(positions)[:, _PATHS], (velocities @ camera.rotation.T)[:, _PATHS]
        expected = spherical(positions)
        doppler = (positions * velocities).sum(-1) / expected[..., 0]
        mirrored[..., 0] = (mirrored[..., 0] + expected[:, ON_LEGS, 0]) / 2  # the other way is direct
        expected[:, len(PARTS) :] = mirrored
        # The visible half of a round limb lies, on average, about 0.8 of its radius before the bone.
        expected[..., 0] = np.maximum(expected[..., 0] - 0.8 * RADII[_PATHS] - params[DEPTH], 0.1)
        return np.concatenate([expected, doppler[..., None]], axis=-1), np.linalg.norm(velocities, axis=-1)

    def _share_features(self, expected: Array) -> Array:
        """What decides a scatterer's weight: its kind, its range, the beam, and whether it stands still."""
        ranges, _, elevation, doppler = np.split(expected, 4, axis=-1)
        kinds = np.broadcast_to(_KINDS, (len(expected), *_KINDS.shape))
        return np.concatenate([kinds, 3 * np.log(ranges), 3 * elevation**2, np.exp(-((doppler / 0.2) ** 2))], axis=-1)
