"""What `mmkp calibrate` does, and how it reports."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmkp_ros.cli.progress import console, progress_bars
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import refuse_existing
from mmkp_ros.core.rig import RIG_FRAME, load_rig
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.transform import Transform
from mmkp_ros.datasets.bags import Bag
from mmkp_ros.datasets.bags.clouds import recorded_rig
from mmkp_ros.datasets.labels import label_topic, sightings
from mmkp_ros.datasets.sources import ReadOptions, bag_source
from mmkp_ros.stereo.alignment.reflectors import align_by_reflectors
from mmkp_ros.stereo.alignment.rig_file import mount_on_floor, unknown_parts, write_placement
from mmkp_ros.stereo.alignment.rigid import rpy_degrees
from mmkp_ros.stereo.alignment.walk import align_by_walk
from mmkp_ros.stereo.board_figure import coverage, save_board_figure
from mmkp_ros.stereo.board_views import board_views
from mmkp_ros.stereo.calibration import write_calibration
from mmkp_ros.stereo.chessboard import Board, calibrate_pair


def calibrate_stereo(
    sources: list[Path], corners: str, square: float, output: Path, fisheye: bool, overwrite: bool
) -> None:
    counts = [int(count) for count in re.findall(r"\d+", corners)]
    if len(counts) != 2 or not all(3 <= count <= 50 for count in counts):
        raise MmkpError(f"--board {corners}: give the inner corners across and down, 3 to 50 each, such as 9x6")
    picture = output.with_suffix(".png")
    if picture == output:
        raise MmkpError(f"{output}: that name is the picture's; end the calibration's with .yml")
    for path in (output, picture):
        refuse_existing(path, overwrite)
    board = Board(counts[0], counts[1], square)
    views, count = board_views(sources, console.print)
    with progress_bars() as bars:
        searched = bars.track(views, count or None, description="Finding corners")
        fit = calibrate_pair(searched, board, fisheye, str(sources[0]))
    write_calibration(fit.pair, output, overwrite)
    save_board_figure(fit, picture, overwrite)

    sides = 1e3 * fit.square_sides(board)
    print(f"views: {len(fit.names)} of {len(fit.names) + len(fit.rejected)}")
    print(f"stereo RMS: {fit.rms:.3f} px")
    print(f"baseline: {1e3 * fit.pair.baseline:.2f} mm")
    print(f"squares, triangulated: {sides.mean():.2f} +- {sides.std():.2f} mm")
    print(f"coverage: {coverage(fit, 0):.0%} left, {coverage(fit, 1):.0%} right")
    for reason in dict.fromkeys(fit.rejected.values()):
        names = [name for name, why in fit.rejected.items() if why == reason]
        console.print(f"left out for {reason}: {', '.join(names[:8])}{' and more' if names[8:] else ''}")
    if fit.pair.centres[1, 0] < -fit.pair.baseline / 2:
        console.print("the right camera stands to the left of the left one: swapped? Keep this order when labelling")
    console.print(f"wrote {output} and {picture}")


class RadarCalibration:
    def __init__(
        self, rig_file: Path, height: float | None, tilt: float | None, calibration: Path | None, overwrite: bool
    ) -> None:
        self._file, self._calibration = rig_file, calibration
        self._rig = load_rig(rig_file if rig_file.exists() else None, height=height, tilt=tilt)
        self._mount = {key: value for key, value in {"height": height, "tilt": tilt}.items() if value is not None}
        if self._rig.camera_pose and not overwrite:
            raise MmkpError(f"{rig_file}: places the camera already; pass --overwrite to replace that pose")
        if calibration:
            calibration.stat()

    def by_reflectors(self, path: Path, unit: str | None) -> None:
        if self._rig.radars[0].height is None:
            raise MmkpError(f"{path}: reflectors do not show where the floor is; give the radar's --height and --tilt")
        calibration = self._calibration or (self._rig.camera.calibration if self._rig.camera else None)
        camera, residuals = align_by_reflectors(path, calibration, unit)
        print(f"residuals: {', '.join(f'{100 * residual:.1f}' for residual in residuals)} cm")
        print(f"RMS: {100 * np.sqrt(np.mean(residuals**2)):.1f} cm")
        self._write(camera, None)

    def by_walk(self, path: Path, topic: str | None) -> None:
        if path.suffix.lower() in (".csv", ".tsv", ".txt"):
            raise MmkpError(f"{path}: give a bag, or the reflectors' positions as YAML")
        radar = self._rig.radars[0]
        with Bag(path, console.print) as bag, console.status("Fitting the walk"):
            source = bag_source(bag, ReadOptions(topic=topic or radar.topic, note=console.print))
            clouds = (cloud for cloud, index, _ in source.frames if index == 0)
            fit = align_by_walk(clouds, self._skeletons(bag), str(path), radar.height)
        metres, degrees, seconds = fit.sigmas
        print(f"radar frames: {fit.frames}; the body explains {fit.explained:.0%} of the points about it")
        print("median residuals: {:.3f} m in range, {:.1f} and {:.1f} degrees, {:.2f} m/s".format(*fit.residuals))
        print(f"scatter of the result: {100 * metres:.1f} cm, {degrees:.2f} degrees, {1e3 * seconds:.1f} ms")
        print(f"radar delay: {1e3 * fit.delay:.0f} ms")
        measured = mount_on_floor(fit.up, fit.height)
        print("radar, from the floor: height {height:.3f} m, tilt {tilt:.1f}, roll {roll:.1f}".format(**measured))
        if radar.tilt is not None and abs(radar.tilt - measured["tilt"]) > 3:
            console.print(f"the given tilt of {radar.tilt:g} is kept; leave it out to use the one from the floor")
        if radar.height is None:
            console.print("the height is the least sure result; a tape measure and --height improve on it")
        self._mount |= unknown_parts(measured, radar)
        self._write(fit.camera, fit.delay)

    def _skeletons(self, bag: Bag) -> Iterator[tuple[float, Skeleton]]:
        """In the camera's frame. Those recorded in `rig` are taken back by the pose that placed them."""
        placed_by = (recorded_rig(bag) or self._rig).camera_pose
        for t, frame, people in sightings(bag, label_topic(bag)):
            if len(people) != 1:
                continue
            positions = people[0].positions
            if frame.split("/")[-1] == RIG_FRAME:
                if placed_by is None:
                    raise MmkpError(f"{bag.path}: its skeletons are in rig; give the --rig that it was recorded with")
                positions = placed_by.inverse().apply(positions)
            yield t, Skeleton(people[0].id, people[0].names, positions)

    def _write(self, camera_in_radar: Transform, delay: float | None) -> None:
        radar = self._rig.with_first_radar(**self._mount).radars[0].pose
        assert radar
        camera = radar @ camera_in_radar
        write_placement(self._file, self._mount, camera, delay, self._calibration)
        print("camera in rig: {:.3f}, {:.3f}, {:.3f} m".format(*camera.translation), end="; ")
        print("roll {:.1f}, pitch {:.1f}, yaw {:.1f}".format(*rpy_degrees(camera)))
        console.print(f"wrote {self._file}")
