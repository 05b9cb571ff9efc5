"""`mmkp eval gait` and `mmkp eval limbs`."""

from pathlib import Path
from typing import Annotated

import typer

from mmkp_ros.cli import options

Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")]


def gait(
    rooms: Annotated[Path, typer.Argument(help="A folder of real recordings with a truth.json.")],
    model: options.ModelName = None,
    as_json: Json = False,
) -> None:
    """Score the legs and the gait figures of real walkers."""
    from mmkp_ros.cli.evaluating import print_results
    from mmkp_ros.cli.progress import progress_bars
    from mmkp_ros.core.errors import MmkpError
    from mmkp_ros.datasets.rooms import read_rooms
    from mmkp_ros.evaluation.gait import COLUMNS, walk_rows
    from mmkp_ros.evaluation.tables import Table
    from mmkp_ros.perception.model import load_model

    with progress_bars() as bars:
        rows = list(walk_rows(bars.track(read_rooms(rooms, "walk/"), description="Walking"), load_model(model)))
    if not rows:
        raise MmkpError(f"{rooms}: its truth.json names no recording under walk/ that has a known track")
    print_results([dict(zip(COLUMNS, row, strict=True)) for row in rows], [Table("Real walks", COLUMNS, rows)], as_json)


def limbs(
    data: Annotated[Path, typer.Argument(help="A dataset file, or the top folder of MARS or MM-Fi.")],
    model: options.ModelName = None,
    subject: Annotated[list[str] | None, typer.Option(help="Score only this one; may be repeated.")] = None,
    as_json: Json = False,
) -> None:
    """Score the limbs' motion about the hips against a constant pose, on all frames of labelled data."""
    from mmkp_ros.cli.evaluating import print_results
    from mmkp_ros.core.errors import MmkpError
    from mmkp_ros.core.settings import unknown_name
    from mmkp_ros.datasets.labelled.store import read_recordings
    from mmkp_ros.evaluation.limbs import COLUMNS, LIMB_JOINTS, limb_rows
    from mmkp_ros.evaluation.selection import Selection
    from mmkp_ros.evaluation.tables import Table
    from mmkp_ros.evaluation.trial import run_trial
    from mmkp_ros.perception.model import load_model

    network, recordings = load_model(model), read_recordings(data)
    subjects = sorted({recording.subject for recording in recordings})
    if unknown := [name for name in subject or () if name not in subjects]:
        raise MmkpError(unknown_name("subject", unknown[0], subjects))
    chosen = [recording for recording in recordings if recording.subject in (subject or subjects)]
    trial = run_trial(network, chosen, Selection(), ",".join(LIMB_JOINTS))
    if not trial.valid.all(axis=1).any():
        raise MmkpError(f"{data}: no frame has labels for all twelve joints of the limbs")
    rows = list(limb_rows(trial))
    print_results([dict(zip(COLUMNS, row, strict=True)) for row in rows], [Table("Limbs", COLUMNS, rows)], as_json)
