from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from mmkp_ros.cli.options import RigFile
from mmkp_ros.core.errors import MmkpError


def command(
    left: Annotated[Path, typer.Argument(help="The left camera's video. Alone, it holds both views side by side.")],
    right: Annotated[Path | None, typer.Argument(help="The right camera's video.")] = None,
    calibration: Annotated[Path | None, typer.Option(help="Stereo calibration; by default the rig file's.")] = None,
    detector: Annotated[str, typer.Option(help="A MoveNet .tflite file; the default is downloaded.")] = "lightning",
    unit: Annotated[str | None, typer.Option(help="The calibration's unit of length: m, cm, mm or in.")] = None,
    rectified: Annotated[bool, typer.Option("--rectified", help="The videos are already rectified.")] = False,
    passes: Annotated[int, typer.Option(min=1, max=16, help="Detector passes over each image; 1 is fastest.")] = 4,
    lag: Annotated[
        int | None, typer.Option(help="Frames by which each instant comes later in RIGHT.", show_default="found")
    ] = None,
    rig: RigFile = None,
) -> None:
    """Print the 3D joints of the person in a stereo video, one JSON line a frame."""
    from mmkp_ros.cli.progress import console, progress_bars
    from mmkp_ros.core.rig import load_rig
    from mmkp_ros.stereo.calibration import read_calibration
    from mmkp_ros.stereo.movenet import find_detector
    from mmkp_ros.stereo.offline import label_videos

    described = load_rig(rig)
    calibration = calibration or (described.camera.calibration if described.camera else None)
    if calibration is None:
        raise MmkpError(f"{left}: give the cameras' --calibration; mmkp calibrate stereo makes one")
    if lag and not right:
        raise MmkpError(f"{left}: --lag is for two videos")
    cameras, pose = read_calibration(calibration, unit, rectified), described.camera_pose
    paths, labelled = [left, right] if right else [left], []
    with progress_bars() as bars:
        progress = partial(bars.track, description="Labelling")
        for scene in label_videos(paths, cameras, find_detector(detector), passes, pose, lag, console.print, progress):
            print(scene.to_json())
            labelled.append(bool(scene.people))
    frame = "rig" if pose else "the left camera's frame"
    console.print(f"{left}: a person in {sum(labelled)} of {len(labelled)} frames; joints are in {frame}")
