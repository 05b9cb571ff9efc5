from pathlib import Path
from typing import Annotated

import typer

from mmkp_ros.cli.options import Cfg, Height, Overwrite, RigFile, Seed, Tilt

command = typer.Typer(help="Simulate people in front of an FMCW radar.", no_args_is_help=True)

Board = Annotated[str, typer.Option(help="The antennas and firmware, and the chirps without --cfg: room or mars.")]


@command.command()
def scene(
    source: Annotated[
        str, typer.Argument(help="demo, walk, crossing, fall, everyday, empty, or an .amc or .bvh file.")
    ],
    output: Annotated[Path, typer.Argument(help="A capture (.bin, .dat), a dataset (.h5), or with no suffix a bag.")],
    truth: Annotated[Path | None, typer.Option(help="Also write the true skeletons here, as `predict` would.")] = None,
    seconds: Annotated[float | None, typer.Option(min=1, max=3600, help="How long to simulate.")] = None,
    rig: RigFile = None,
    height: Height = None,
    tilt: Tilt = None,
    cfg: Cfg = None,
    rate: Annotated[float | None, typer.Option(min=1, max=100, help="Frames a second, in place of the .cfg's.")] = None,
    board: Board = "room",
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write one scene as a capture, a bag or a dataset."""
    import math
    from dataclasses import replace
    from functools import partial

    from mmkp_ros.cli.progress import console, progress_bars
    from mmkp_ros.core.errors import MmkpError
    from mmkp_ros.core.files import atomic_output, refuse_existing
    from mmkp_ros.core.rig import load_rig
    from mmkp_ros.core.settings import look_up
    from mmkp_ros.datasets import simulated
    from mmkp_ros.datasets.labelled.store import write_dataset
    from mmkp_ros.simulation.scenes import SCENES, from_mocap
    from mmkp_ros.simulation.sensor import find_sensor

    suffix = output.suffix.lower()
    if suffix not in (".bin", ".dat", ".h5", ""):
        raise MmkpError(f"{output}: end the name in .bin or .dat for a capture, .h5 for a dataset, nothing for a bag")
    if truth and truth.resolve() == output.resolve():
        raise MmkpError(f"{output}: is named as both the output and the truth")
    if math.isnan((seconds or 0) + (rate or 0)):
        raise MmkpError("--seconds and --rate must be numbers")
    for path in filter(None, (output, truth)):
        refuse_existing(path, overwrite)
    length = {"seconds": seconds} if seconds else {}
    build = partial(from_mocap, Path(source)) if Path(source).suffix else look_up("scene", source.lower(), SCENES)
    room = build(seed, **length)
    placed = (load_rig(rig) if rig else room.rig).with_first_radar(height=height, tilt=tilt)
    sensor = find_sensor(board, cfg or placed.radars[0].cfg)
    room = replace(room, rig=placed, sensor=replace(sensor, rate=rate or sensor.rate))
    if not len(room.times):
        raise MmkpError(f"{source}: is shorter than one frame at {room.rate:g} Hz")

    with progress_bars() as bars:
        watch = partial(bars.track, total=len(room.times), description="Simulating")
        if suffix == ".h5":
            write_dataset(output, [simulated.recording_of(room, f"{Path(source).stem}-{seed}", watch=watch)], overwrite)
        else:
            (simulated.write_capture if suffix else simulated.write_bag)(output, room, overwrite, watch)
    if truth:
        with atomic_output(truth, overwrite) as draft, draft.open("w", encoding="utf-8") as file:
            start = 0 if suffix else simulated.BAG_START
            file.writelines(replace(room.truth(t), t=start + t).to_json() + "\n" for t in room.times)
    mount = placed.radars[0]
    options = f"--height {mount.height:g} --tilt {mount.tilt or 0:g} --rate {room.rate:g}"
    console.print(f"{output}: {len(room.times)} simulated frames, with {options}")


@command.command()
def corpus(
    output: Annotated[Path, typer.Argument(help="The dataset file to write.")],
    frames: Annotated[int, typer.Option(min=1, max=10_000_000, help="At least this many frames.")] = 200_000,
    mocap: Annotated[Path | None, typer.Option(help="A folder with .amc or .bvh files, at any depth.")] = None,
    reenact: Annotated[Path | None, typer.Option(help="A dataset whose skeletons are played to other radars.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="One kind of motion, such as fall; may be repeated.")] = None,
    credit: Annotated[str, typer.Option(help="Whom the dataset credits for the motion capture.")] = "",
    cfg: Annotated[Path | None, typer.Option(help="Use this chirp file throughout, not many made-up ones.")] = None,
    board: Annotated[str | None, typer.Option(help="Use this board throughout: room or mars.")] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write a training set of single people, varied in build, motion, radar, mount and room."""
    from mmkp_ros.cli.progress import console, progress_bars
    from mmkp_ros.core.files import refuse_existing
    from mmkp_ros.datasets.labelled.store import dataset_writer, read_recordings
    from mmkp_ros.datasets.simulated import corpus_recordings
    from mmkp_ros.simulation.mocap.retarget import mocap_files, read_mocap
    from mmkp_ros.simulation.sensor import find_sensor

    refuse_existing(output, overwrite)
    sensor = find_sensor(board or "room", cfg) if board or cfg else None
    made = 0
    with progress_bars() as bars, dataset_writer(output, overwrite) as writer:
        clips = [read_mocap(path) for path in bars.track(mocap_files(mocap), description="Reading")] if mocap else []
        task = bars.add_task("Simulating", total=frames)
        real = read_recordings(reenact) if reenact else []
        for recording in corpus_recordings(frames, clips, credit, real, seed, sensor, only or ()):
            writer.add([recording])
            made += len(recording)
            bars.update(task, completed=made)
    console.print(f"{output}: {made} simulated frames")


@command.command()
def compare(
    dataset: Annotated[Path, typer.Argument(help="Real clouds: a dataset, or a folder of MARS, MM-Fi or rooms.")],
    cfg: Cfg = None,
    board: Board = "mars",
    detector: Annotated[str | None, typer.Option(help="Use this detector of the corpus, not the signal chain.")] = None,
    part: Annotated[str, typer.Option(help="Which frames to use: train, validate or test.")] = "validate",
    seed: Seed = 0,
) -> None:
    """Simulate what the people of a real recording did, and print figures of both sets of clouds."""
    from mmkp_ros.cli.progress import progress_bars
    from mmkp_ros.datasets.labelled.store import read_recordings
    from mmkp_ros.datasets.rooms import read_rooms
    from mmkp_ros.datasets.simulated import compare_with_real
    from mmkp_ros.evaluation.realism import side_by_side
    from mmkp_ros.simulation.detectors import find_detector
    from mmkp_ros.simulation.sensor import find_sensor

    if (dataset / "truth.json").is_file():
        print(side_by_side(read_rooms(dataset)).markdown())
        return
    sensor = find_detector(detector) if detector else find_sensor(board, cfg)
    with progress_bars() as bars:
        real, simulated = compare_with_real(bars.track(read_recordings(dataset)), part, sensor, seed, dataset)
    print(f"{'':44}{'real':>8}{'simulated':>11}")
    for name in real:
        print(f"{name:44}{real[name]:8.1f}{simulated[name]:11.1f}")
