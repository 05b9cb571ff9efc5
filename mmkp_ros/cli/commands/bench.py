from pathlib import Path
from typing import Annotated

import typer


def command(
    stages: Annotated[
        list[str] | None,
        typer.Argument(
            help="By default the quick ones: decode, cluster, icp, pipeline, label, commands, nodes and networks. "
            "The long ones run only by name: scaling, gigabyte, soak and training."
        ),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(help="Real clouds: the MARS folder or a dataset.", show_default="simulated clouds")
    ] = None,
    rooms: Annotated[Path | None, typer.Option(help="Real rooms with a truth.json, to time the pipeline.")] = None,
    stereo: Annotated[
        tuple[Path, Path, Path] | None,
        typer.Option(metavar="LEFT RIGHT CALIBRATION", help="Videos of a person, to time labelling."),
    ] = None,
    detector: Annotated[str, typer.Option(help="MoveNet: a .tflite file, or lightning to download it.")] = "lightning",
    effort: Annotated[float, typer.Option(min=0.001, max=10, help="Scales the numbers of rounds and frames.")] = 1.0,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON line a result, not tables.")] = False,
) -> None:
    """Time each stage beside what one would otherwise use, and check that both give the same result."""
    import math
    from tempfile import TemporaryDirectory

    from mmkp_ros.bench.results import describe_machine, to_json, to_table
    from mmkp_ros.bench.stages import LONG, QUICK
    from mmkp_ros.bench.workload import Footage, Workload
    from mmkp_ros.cli.progress import console
    from mmkp_ros.core.errors import MmkpError
    from mmkp_ros.core.settings import look_up
    from mmkp_ros.stereo.movenet import find_detector

    if math.isnan(effort):
        raise MmkpError("--effort must be a number")
    chosen = {name: look_up("stage", name, QUICK | LONG) for name in stages or QUICK}
    machine, wrong = describe_machine(), []
    for path in stereo or ():
        path.stat()  # refuse a missing file now, not minutes later
    footage = Footage(*stereo, find_detector(detector)) if stereo else None
    with TemporaryDirectory(prefix="mmkp-bench-") as folder:
        workload = Workload(Path(folder), data, effort, footage, rooms)
        clouds = workload.describe()
        if not json:
            print(f"{machine}.\n{clouds}; effort {effort:g}.")
        for number, (name, stage) in enumerate(chosen.items(), start=1):
            # No progress bar: its thread's CPU time would be measured too.
            if console.is_terminal:
                console.print(f"Running {name}, {number} of {len(chosen)}", style="dim")
            results = list(stage.run(workload))
            lines = [to_json(name, result, machine=machine, clouds=clouds) for result in results]
            print(*(lines if json else ("", to_table(stage.title, results).markdown())), sep="\n", flush=True)
            wrong += [result.name for result in results if result.wrong]
    if wrong:
        raise MmkpError(f"the result is wrong, so the time means nothing: {'; '.join(dict.fromkeys(wrong))}")
