"""Zhang's calibration of a stereo pair, from views of a chessboard."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.transform import Transform
from mmkp_ros.stereo.cameras import Lens, Size, StereoPair, size_of

MIN_VIEWS, MAX_VIEWS = 5, 40
MIN_TILT = 15.0  # degrees between the two most different board poses; parallel boards leave the focal length open
MAX_RMS = 2.0  # pixels, at a width of 640
FISHEYE_FIELDS = (190, 140, 100, 70)  # degrees across the image from which a fisheye fit is started
_PRECISE = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-6)


@dataclass(frozen=True)
class Board:
    columns: int  # inner corners
    rows: int
    square: float  # metres

    @property
    def corners(self) -> Array:
        grid = np.mgrid[:1, : self.rows, : self.columns].reshape(3, -1).T[:, ::-1]
        return np.ascontiguousarray(grid * self.square, np.float32)


@dataclass(frozen=True)
class BoardFit:
    pair: StereoPair
    names: list[str]  # of the views used
    corners: Array  # (V, 2, N, 2)
    errors: Array  # (V,) RMS reprojection error in pixels
    rejected: dict[str, str]  # why each other view was left out

    @property
    def rms(self) -> float:
        return float(np.sqrt(np.mean(self.errors**2)))

    def square_sides(self, board: Board) -> Array:
        """The side of every square as the calibrated pair measures it."""
        points = self.pair.intersect(self.pair.rays(self.corners.swapaxes(0, 1)))[0]
        grids = points.reshape(-1, board.rows, board.columns, 3)
        return np.concatenate([np.linalg.norm(np.diff(grids, axis=axis), axis=-1).ravel() for axis in (1, 2)])


def calibrate_pair(views: Iterable[tuple[str, list[Array]]], board: Board, fisheye: bool, source: str) -> BoardFit:
    """Calibrate from named pairs of images, leaving out the views that fit badly."""
    found, rejected, sizes = _collect(views, board)
    while True:
        if len(found) < MIN_VIEWS:
            raise MmkpError(
                f"{source}: only {len(found)} of {len(found) + len(rejected)} views are usable, and {MIN_VIEWS} are "
                f"needed; both cameras must see all {board.columns}x{board.rows} inner corners of a still board"
            )
        corners = np.array(list(found.values()), np.float32)
        try:
            pair, corners, errors, normals = _solve(corners, board, sizes, fisheye)
        except cv2.error:
            raise MmkpError(f"{source}: the views fix no calibration; show the board in more places") from None
        worst = int(errors.argmax())
        if errors[worst] < max(2.5 * np.median(errors), 0.3):
            break
        rejected[list(found)[worst]] = f"an error of {errors[worst]:.2f} px"
        del found[list(found)[worst]]
    fit = BoardFit(pair, list(found), corners, errors, rejected)
    if np.degrees(np.arccos(np.abs(normals @ normals.T).min().clip(max=1))) < MIN_TILT:
        raise MmkpError(f"{source}: the board faces the same way in every view; tilt it by 20 to 45 degrees")
    if fit.rms > MAX_RMS * max(sizes[0][0] / 640, 1):
        raise MmkpError(
            f"{source}: the best fit is off by {fit.rms:.1f} px; the left and right images may not be of the same "
            "instants, the board may be bent, or the lenses may need --fisheye"
        )
    return fit


def find_corners(image: Array, board: Board) -> Array | None:
    """The inner corners (rows, columns, 2), if all are in view."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    shrink = min(1280 / max(grey.shape), 1.0)  # the search is slow on large images, and no better
    small = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    # Not CALIB_CB_NORMALIZE_IMAGE, which loses a board that stands before a white wall.
    small = cv2.normalize(small, small, 0, 255, cv2.NORM_MINMAX)
    flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_FAST_CHECK
    whole, corners = cv2.findChessboardCorners(small, (board.columns, board.rows), flags=flags)
    if not whole:
        return None
    grid = corners.reshape(board.rows, board.columns, 2) / np.float32(shrink)
    # A window that reaches the neighbouring corners drags this one off its place.
    spacing = min(np.linalg.norm(np.diff(grid, axis=axis), axis=-1).min() for axis in (0, 1))
    window = max(round(0.3 * spacing), 2)
    return cv2.cornerSubPix(grey, grid.reshape(-1, 1, 2), (window, window), (-1, -1), _PRECISE).reshape(grid.shape)


def _collect(
    views: Iterable[tuple[str, list[Array]]], board: Board
) -> tuple[dict[str, Array], dict[str, str], list[Size]]:
    found: dict[str, Array] = {}
    rejected: dict[str, str] = {}
    sizes: list[Size] = []
    for name, images in views:
        sizes = sizes or [size_of(image) for image in images]
        if sizes != [size_of(image) for image in images]:
            raise MmkpError(f"{name}: is not of the same size as the images before it")
        left = find_corners(images[0], board)
        right = None if left is None else find_corners(images[1], board)
        if left is None or right is None:
            rejected[name] = f"no whole board in the {'left' if left is None else 'right'} image"
            continue
        found[name] = np.stack([left, right]).reshape(2, -1, 2)
        if len(found) > MAX_VIEWS:
            rejected[twin := _least_new(found)] = "much like another view"
            del found[twin]
    return found, rejected, sizes


def _least_new(found: dict[str, Array]) -> str:
    flat = np.array(list(found.values())).reshape(len(found), -1)
    apart = np.linalg.norm(flat[:, None] - flat, axis=-1) + np.diag(np.full(len(flat), np.inf))
    return list(found)[apart.min(1).argmin()]


def _solve(corners: Array, board: Board, sizes: list[Size], fisheye: bool) -> tuple[StereoPair, Array, Array, Array]:
    """The pair, the corners numbered alike in both images, each view's error, and the board's normal in each view."""
    model = [board.corners] * len(corners)
    lenses = [_solve_lens(model, corners[:, view], sizes[view], fisheye) for view in range(2)]
    attitudes = np.array([_attitude(board, lenses[0], seen) for seen in corners[:, 0]])
    corners = np.stack([corners[:, 0], _numbered_alike(board, lenses[1], corners[:, 1], attitudes)], axis=1)
    pixels = [corners[:, view] for view in range(2)]
    terms = [lens.distortion.copy() for lens in lenses]
    if fisheye:
        # The pinhole solver then finds the pose between the two, from where a perfect lens would put each corner.
        rays = [lens.directions(seen) @ lens.matrix.T for lens, seen in zip(lenses, pixels, strict=True)]
        pixels, terms = [(ray[..., :2] / ray[..., 2:]).astype(np.float32) for ray in rays], [np.zeros(5), np.zeros(5)]
    (m1, m2), (d1, d2), (seen1, seen2) = (lens.matrix.copy() for lens in lenses), terms, (list(each) for each in pixels)
    flags = cv2.CALIB_FIX_INTRINSIC if fisheye else cv2.CALIB_USE_INTRINSIC_GUESS
    _, m1, d1, m2, d2, rotation, translation, *_, errors = cv2.stereoCalibrateExtended(
        model, seen1, seen2, m1, d1, m2, d2, sizes[0], np.eye(3), np.zeros((3, 1)), flags=flags, criteria=_PRECISE
    )
    left, right = lenses if fisheye else (Lens(m1, d1.ravel(), sizes[0]), Lens(m2, d2.ravel(), sizes[1]))
    pair = StereoPair((left, right), Transform(rotation, translation.ravel()))
    return pair, corners, np.sqrt((errors**2).mean(1)), attitudes[..., 2]


def _attitude(board: Board, lens: Lens, corners: Array) -> Array:
    """The board's rotation in the camera's frame."""
    rays = lens.directions(corners)
    _, turn, _ = cv2.solvePnP(board.corners, rays[:, :2] / rays[:, 2:], np.eye(3), np.zeros(4))
    return cv2.Rodrigues(turn)[0]


def _numbered_alike(board: Board, lens: Lens, right: Array, in_left: Array) -> Array:
    """A board may be numbered from any corner, and a camera may hang any way up.

    Of each right image's numberings, take the one by which the cameras' rotation is the same in all views.
    """
    grids = right.reshape(-1, board.rows, board.columns, 2)
    quarters = range(0, 4, 1 if board.rows == board.columns else 2)
    choices = np.stack([np.rot90(grids, count, (1, 2)).reshape(right.shape) for count in quarters], axis=1)
    in_right = np.array([[_attitude(board, lens, seen) for seen in view] for view in choices])
    between = (in_right @ in_left.swapaxes(1, 2)[:, None]).reshape(*choices.shape[:2], 9)
    apart = np.linalg.norm(between.reshape(-1, 1, 1, 9) - between, axis=-1)
    return choices[range(len(choices)), apart[apart.min(2).sum(1).argmin()].argmin(1)]


def _solve_lens(model: list[Array], corners: Array, size: Size, fisheye: bool) -> Lens:
    if not fisheye:
        _, matrix, terms, *_ = cv2.calibrateCamera(model, list(corners), size, None, None)
        return Lens(matrix, terms.ravel(), size)
    names = cv2.fisheye if hasattr(cv2.fisheye, "CALIB_FIX_SKEW") else cv2  # OpenCV 5 moved them
    flags = names.CALIB_RECOMPUTE_EXTRINSIC | names.CALIB_FIX_SKEW | names.CALIB_FIX_K4
    flags |= names.CALIB_USE_INTRINSIC_GUESS
    model, seen = [points[None].astype(float) for points in model], list(corners[:, None].astype(float))
    fits = []
    # The solver has no line search, and diverges from a focal length that is far off.
    for focal in max(size) / np.radians(FISHEYE_FIELDS):
        start = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
        with suppress(cv2.error):
            fits.append(cv2.fisheye.calibrate(model, seen, size, start, np.zeros(4), flags=flags, criteria=_PRECISE))
    if not (fits := [fit for fit in fits if np.isfinite(fit[0])]):
        raise cv2.error("no fisheye fit converges")
    _, matrix, terms, *_ = min(fits, key=lambda fit: fit[0])
    return Lens(matrix, terms.ravel(), size, fisheye)
