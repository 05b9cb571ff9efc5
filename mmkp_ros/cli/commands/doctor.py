from pathlib import Path
from typing import Annotated

import typer

from mmkp_ros.cli.options import Cfg, RigFile


def command(
    capture: Annotated[Path | None, typer.Argument(help="A capture of raw bytes to check in place of a board.")] = None,
    port: Annotated[str | None, typer.Option(help="Data port; by default the one TI board attached.")] = None,
    cli_port: Annotated[str | None, typer.Option(help="Command port.")] = None,
    cfg: Cfg = None,
    rig: RigFile = None,
    radar: Annotated[str | None, typer.Option(help="Which radar of the rig file; by default the first.")] = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=600, help="How long to watch the frames.")] = 3.0,
) -> None:
    """Check a radar's ports, permissions, firmware, format, rate and elevation. --cfg starts and stops it."""
    from mmkp_ros.core.rig import load_rig
    from mmkp_ros.radar.doctor import examine
    from mmkp_ros.radar.setup import Setup
    from mmkp_ros.radar.stream import Level

    colours = {Level.OK: "green", Level.WARN: "yellow", Level.ERROR: "red"}
    said = set()
    for subject, finding in examine(Setup.of(load_rig(rig), radar, port, cli_port, cfg), capture, seconds):
        if finding not in said:
            level = typer.style(f"{finding.level.name.lower():5}", fg=colours[finding.level])
            typer.echo(f"{level}  {subject:11}  {finding.text}")
        said.add(finding)
    if any(finding.level == Level.ERROR for finding in said):
        raise typer.Exit(1)
