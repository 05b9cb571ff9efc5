from pathlib import Path
from typing import Annotated, Any

import typer

from mmkp_ros.cli.options import MOUNT_AND_RATE, ModelName, takes


@takes(MOUNT_AND_RATE)
def command(
    recording: Annotated[
        Path | None, typer.Option(help="Play this capture, bag, CSV, dataset or MARS folder instead.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=0.5, max=60, help="How much of it to play.")] = 34.0,
    output: Annotated[Path | None, typer.Option(help="A new folder; by default mmkp-demo, mmkp-demo-2, ...")] = None,
    view: Annotated[bool, typer.Option("--view", help="Wait for a browser, and also show it there.")] = False,
    model: ModelName = None,
    **given: Any,
) -> None:
    """Send a simulated room through a serial port to the ROS 2 nodes; leave a bag and an animation."""
    from rich.live import Live

    from mmkp_ros.cli.progress import console
    from mmkp_ros.core.errors import MmkpError
    from mmkp_ros.core.files import free_name
    from mmkp_ros.nodes import require_ros

    require_ros()

    from mmkp_ros.datasets.clips import recorded_clip, simulated_clip
    from mmkp_ros.nodes.support.demo import play
    from mmkp_ros.nodes.support.process import stop_requests
    from mmkp_ros.perception.model import load_model
    from mmkp_ros.views.animation import save_animation
    from mmkp_ros.views.terminal import LiveTable

    if not recording and any(value is not None for value in given.values()):
        raise MmkpError("--rig, --height, --tilt, --rate and --cfg describe a --recording; the simulation has its own")
    folder = output or free_name(Path("mmkp-demo"))
    if folder.exists() and any(folder.iterdir()):
        raise MmkpError(f"{folder}: already holds files; choose another name")
    load_model(model)  # refuse a bad one before anything is written
    clip = recorded_clip(recording, seconds, note=console.print, **given) if recording else simulated_clip(seconds)

    console.print(f"{clip.title}: sending {len(clip.clouds) / clip.rate:.0f} s of TI frames through a pty to the nodes")
    table = LiveTable(clip.title, len(clip.clouds))
    with stop_requests() as stop, Live(table, console=console, refresh_per_second=5):
        trouble = play(clip, folder, table.add, console.print, stop, model, view)
    console.line(0 if console.is_terminal else 1)
    print(folder / "bag", flush=True)
    if stop.requested:
        raise typer.Exit(130)
    if trouble and not any(scene.people for _, scene in table.frames):
        raise MmkpError(f"{recording or 'the simulation'}: gave no skeletons: {trouble}")
    with console.status("Drawing the animation"):
        save_animation(folder / "demo.gif", table.frames, clip.rate, clip.title, clip.rig)
    print(folder / "demo.gif")
