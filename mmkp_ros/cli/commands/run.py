from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from mmkp_ros.cli.options import Cfg, Height, ModelName, Rate, RigFile, Tilt


class Command(TyperCommand):
    """Sets aside ROS's own arguments, which run from --ros-args to -- or the end."""

    def parse_args(self, context: Any, words: list[str]) -> list[str]:
        start = [*words, "--ros-args"].index("--ros-args")
        end = [*words, "--"].index("--", start)
        context.meta["ros_args"] = words[start:end]
        return super().parse_args(context, words[:start] + words[end + 1 :])


def _option(panel: str, text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel)


def command(
    context: typer.Context,
    bag: Annotated[Path | None, typer.Argument(help="With --record, the new bag's name.")] = None,
    port: Annotated[str | None, _option("Radar", "Data port; by default the one TI board attached.")] = None,
    cli_port: Annotated[str | None, _option("Radar", "Command port, for sending --cfg.")] = None,
    topic: Annotated[str | None, _option("Radar", "Another driver's PointCloud2 or RadarScan topic.")] = None,
    replay: Annotated[Path | None, _option("Radar", "Play this capture of raw bytes in place of a board.")] = None,
    loop: Annotated[bool, _option("Radar", "Play it again and again.", "--loop")] = False,
    rig: RigFile = None,
    height: Height = None,
    tilt: Tilt = None,
    rate: Rate = None,
    cfg: Cfg = None,
    model: ModelName = None,
    stature: Annotated[float | None, typer.Option(help="The people's height in metres; by default estimated.")] = None,
    view: Annotated[bool, typer.Option("--view", help="Show the room in a browser on this computer.")] = False,
    mqtt: Annotated[str | None, _option("Monitoring", "MQTT broker for alarms: mqtt://user@host:port.")] = None,
    journal: Annotated[str | None, _option("Monitoring", "File that events are added to, or none.")] = None,
    record: Annotated[bool, _option("Recording", "Record a bag, named BAG or else by the time.", "--record")] = False,
    record_images: Annotated[bool, _option("Recording", "Also record the camera images.", "--record-images")] = False,
    record_split: Annotated[float | None, _option("Recording", "Go on in the next bag at this size, in MB.")] = None,
    record_limit: Annotated[
        float | None, _option("Recording", "Delete its oldest bags to stay under this, in MB.")
    ] = None,
    save: Annotated[Path | None, _option("Recording", "Save the radar's raw bytes in this new file.")] = None,
    stereo: Annotated[bool, _option("Stereo", "Also run the stereo node; --left implies it.", "--stereo")] = False,
    left: Annotated[str | None, _option("Stereo", "Left camera: a device or video. Alone, side by side.")] = None,
    right: Annotated[str | None, _option("Stereo", "Right camera.")] = None,
    calibration: Annotated[Path | None, _option("Stereo", "Their calibration; by default the rig file's.")] = None,
    detector: Annotated[str | None, _option("Stereo", "MoveNet: a .tflite file, or lightning.")] = None,
    namespace: Annotated[str, _option("ROS", "Namespace of the nodes and topics, and prefix of the frames.")] = "",
    params: Annotated[Path | None, _option("ROS", "Parameter file; see config/params.yaml.")] = None,
    nodes: Annotated[str | None, _option("ROS", "Start only these nodes, such as radar or fusion,pose.")] = None,
    private: Annotated[bool, _option("ROS", "Keep the topics on this computer, or open them to the network.")] = True,
    use_sim_time: Annotated[bool, _option("ROS", "Take the time from /clock.", "--use-sim-time")] = False,
) -> None:
    """Run the ROS 2 nodes in one process: radar bytes in, skeletons out. --ros-args may follow, as for any node."""
    given = {name: value for name, value in locals().items() if value is not False and name not in ("bag", "context")}

    from mmkp_ros.cli.progress import console
    from mmkp_ros.core.errors import MmkpError
    from mmkp_ros.core.settings import validated
    from mmkp_ros.nodes import require_ros

    require_ros()

    from mmkp_ros.nodes.support.plan import Arguments, run

    if bag and not record:
        raise MmkpError(f"{bag}: say what it is with --port, --replay or --record")
    run(
        validated(Arguments, given | {"record": bag or record, "private": private}, "run"),
        context.meta.get("ros_args", []),
        console.print,
    )
