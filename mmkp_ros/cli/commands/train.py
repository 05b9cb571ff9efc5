"""`mmkp train`."""

from pathlib import Path
from typing import Annotated

import typer

from mmkp_ros.cli import options
from mmkp_ros.core.errors import MmkpError

FINE_TUNING_RATE = 0.3  # of the recipe's learning rate


def command(
    data: Annotated[list[Path], typer.Argument(help="Dataset files, or the folder of the MARS data set.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model folder to write.")],
    model: Annotated[
        str | None, typer.Option(help="The network to train from scratch.", show_default="pointstream")
    ] = None,
    start_from: Annotated[str | None, typer.Option("--from", help="Fine-tune this shipped model or folder.")] = None,
    preset: Annotated[str | None, typer.Option(help="One of the network's recipes.")] = None,
    joints: Annotated[
        str | None, typer.Option(help="kinect, mars, coco, mrhkd, or names with commas.", show_default="the data's")
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, max=5000, show_default="the recipe's")] = None,
    learning_rate: Annotated[float | None, typer.Option(min=0, max=1, show_default="the recipe's")] = None,
    hold_out: Annotated[str | None, typer.Option(help="Leave this subject out, and learn all of the others.")] = None,
    everything: Annotated[bool, typer.Option("--everything", help="Learn the validation and test parts too.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the output's checkpoint.")] = False,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a model on labelled recordings, and export it to LiteRT."""
    from dataclasses import replace

    from mmkp_ros.cli.evaluating import require_tensorflow
    from mmkp_ros.cli.progress import console, progress_bars
    from mmkp_ros.core.files import refuse_existing
    from mmkp_ros.datasets.labelled.store import read_recordings
    from mmkp_ros.perception.card import read_card
    from mmkp_ros.perception.model import DEFAULT_MODEL, model_folder
    from mmkp_ros.training.layout import joints_to_train

    refuse_existing(output, overwrite)
    require_tensorflow()
    base = model_folder(start_from) if start_from else None
    card = read_card(base) if base else None
    if card and model not in (None, card.network):
        raise MmkpError(f"{start_from}: is a {card.network}, so it cannot start a {model}")
    recordings = [recording for path in data for recording in read_recordings(path)]
    names = joints_to_train(joints, recordings)

    from mmkp_ros.training.networks import find_recipe
    from mmkp_ros.training.run import Split, checkpoint_path, prepare, train_model

    checkpoint = checkpoint_path(output)
    if resume and not checkpoint.exists():
        raise MmkpError(f"{checkpoint}: no checkpoint to resume from")
    if checkpoint.exists() and not (resume or overwrite):
        raise MmkpError(f"{checkpoint}: an unfinished run; pass --resume to go on, or --overwrite to start again")
    network = card.network if card else model or DEFAULT_MODEL
    preset = preset or (card.training.get("preset") if card else None)
    recipe = find_recipe(network, preset)
    rate = learning_rate or recipe.schedule.learning_rate * (FINE_TUNING_RATE if card else 1)
    schedule = replace(recipe.schedule, epochs=epochs or recipe.schedule.epochs, learning_rate=rate)
    recipe = replace(recipe, schedule=schedule, inputs=card.inputs if card else recipe.inputs)

    with progress_bars() as bars:
        sequences = prepare(bars.track(recordings, description="tracking"), names, recipe, seed)
        bar = bars.add_task("training", total=schedule.epochs)

        def report(epoch: dict[str, float]) -> None:
            bars.update(bar, completed=epoch["epoch"])
            errors = [f"{key[:-4]} {100 * value:.2f} cm" for key, value in epoch.items() if key.endswith("_mae")]
            console.print(f"epoch {epoch['epoch']:.0f}/{schedule.epochs}: MAE {', '.join(errors)}")

        train_model(
            sequences,
            names,
            recipe,
            output,
            network=network,
            split=Split(hold_out, everything),
            credit=[*(card.credit if card else ()), *(recording.credit for recording in recordings)],
            seed=seed,
            start_from=base,
            resume=resume,
            overwrite=overwrite,
            on_epoch=report,
            preset=preset,
        )
    print(output)
