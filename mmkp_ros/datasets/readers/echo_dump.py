"""What `rostopic echo` and `ros2 topic echo` print of a radar's topic."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO

from ruamel.yaml import YAML, YAMLError

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.radar_messages import MessageReader
from mmkp_ros.core.rig import Radar
from mmkp_ros.datasets.readers.stream import LoggedFrame, ReadOptions, logged_clouds

SIGNATURE = re.compile(rb"^header: *[\r\n]+ +(?:seq|stamp):", re.MULTILINE)
MAX_MESSAGE = 1 << 20  # characters
_NUMBERS = re.compile(r"^ *(secs?|nsecs|nanosec|point_id|[xyz]|velocity|intensity): *(\S+) *$", re.MULTILINE)
_RENAMED = {"secs": "sec", "nsecs": "nanosec"}


def read_echo_dump(path: Path, radar: Radar, options: ReadOptions) -> Iterator[Cloud]:
    reader = MessageReader(debunch=False)  # which is done better with a look ahead
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        frames = (LoggedFrame(None, cloud.t, cloud.points) for cloud in _clouds(file, reader, options))
        if (first := next(frames, None)) is None:
            raise MmkpError("holds no whole message")
        yield from logged_clouds(chain([first], frames), reader.form, radar, options)


def _clouds(file: TextIO, reader: MessageReader, options: ReadOptions) -> Iterator[Cloud]:
    skipped = 0
    for number, text in enumerate(_documents(file)):
        try:
            message = _ti_point(text) if "\npoint_id:" in text else _attributes(_yaml(text))
            clouds = reader.read(message, 0.0)
        except (YAMLError, AttributeError, KeyError, TypeError, ValueError, RecursionError):
            if not number and "'...'" in text:
                raise MmkpError("its messages are cut short; give ros2 topic echo --full-length") from None
            skipped += 1
            continue
        yield from clouds
    yield from reader.finish()
    if skipped:
        options.note(f"skipped {skipped} messages that are cut or damaged")


def _documents(file: TextIO) -> Iterator[str]:
    """Each message, from its header on: warnings may stand between them."""
    lines: list[str] = []
    size = 0
    while line := file.readline(MAX_MESSAGE):
        if line.startswith(("---", "header:")):
            yield from ["".join(lines)] if lines else []
            lines, size = [line] if line.startswith("header:") else [], 0
        elif lines:
            lines.append(line)
            if (size := size + len(line)) > MAX_MESSAGE:
                raise MmkpError(f"has a message past the limit of {MAX_MESSAGE} characters; record a bag instead")
    # Without the line end, the last number may have lost digits.
    yield from ["".join(lines)] if lines and lines[-1].endswith("\n") else []


def _ti_point(text: str) -> Any:
    """These come by the ten thousand, and a YAML parser would take 50 times as long."""
    numbers = {_RENAMED.get(key, key): float(value.replace(".nan", "nan")) for key, value in _NUMBERS.findall(text)}
    stamp = SimpleNamespace(sec=numbers.pop("sec"), nanosec=numbers.pop("nanosec"))
    return SimpleNamespace(header=SimpleNamespace(stamp=stamp, frame_id=""), z=numbers.pop("z"), **numbers)


def _yaml(text: str) -> Any:
    if re.search(r"(?m)(^|[\s\[,{])&", text):
        raise ValueError("no message has an anchor")
    return YAML(typ="base", pure=True).load(text)


def _attributes(content: Any, name: str = "") -> Any:
    if isinstance(content, dict):
        return SimpleNamespace(
            **{str(_RENAMED.get(key, key)): _attributes(value, key) for key, value in content.items()}
        )
    if isinstance(content, list):
        return bytes(map(int, content)) if name == "data" else list(map(_attributes, content))
    for number in (int, float) if name not in ("name", "frame_id") else ():
        with suppress(ValueError):
            return number(content.replace(".nan", "nan").replace(".inf", "inf"))
    return content.lower() == "true" if name.startswith("is_") else content
