"""`mmkp train`."""

from pathlib import Path
from typing import Annotated

import typer

from mmkp_ros.cli import options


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
    from mmkp_ros.cli.evaluating import require_tensorflow
    from mmkp_ros.cli.progress import console, progress_bars
    from mmkp_ros.core.joints import joint_layout
    from mmkp_ros.datasets.labelled.recording import labelled_joints
    from mmkp_ros.datasets.labelled.store import read_recordings
    from mmkp_ros.perception.model import model_folder

    require_tensorflow()
    base = model_folder(start_from) if start_from else None
    recordings = [recording for path in data for recording in read_recordings(path)]
    names = joint_layout(joints, labelled_joints(recordings))

    from mmkp_ros.training.method import Method
    from mmkp_ros.training.run import Split, check_output, prepare, train_model

    check_output(output, resume, overwrite)
    method = Method.chosen(model, preset, base).scheduled(epochs=epochs, learning_rate=learning_rate)
    recipe, schedule = method.recipe, method.recipe.schedule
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
            network=method.network,
            split=Split(hold_out, everything),
            credit=[recording.credit for recording in recordings],
            seed=seed,
            start_from=base,
            resume=resume,
            overwrite=overwrite,
            on_epoch=report,
            preset=method.preset,
        )
    print(output)
