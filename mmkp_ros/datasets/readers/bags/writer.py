"""Writing a ROS 2 bag that survives being killed."""

from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from mcap.writer import Writer

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import refuse_existing
from mmkp_ros.core.rig import RIG_FRAME, Rig
from mmkp_ros.core.settings import yaml_text
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.datasets.readers.messages import TEXT, cloud_message, make, ros2_types, serialize, skeletons_message

_LATCHED_QOS = {
    "history": "keep_last",
    "depth": 1,
    "reliability": "reliable",
    "durability": "transient_local",
    "liveliness": "automatic",
    "avoid_ros_namespace_conventions": False,
} | {key: {"sec": 9223372036, "nsec": 854775807} for key in ("deadline", "lifespan", "liveliness_lease_duration")}


class BagWriter(AbstractContextManager["BagWriter"]):
    """A bag folder with one MCAP file. It has no chunks, so each message is with the system when `write` returns."""

    def __init__(self, path: Path, overwrite: bool = False) -> None:
        refuse_existing(path, overwrite)
        self.path = path
        self._name = f"{path.name}_0.mcap"
        if path.exists():
            if not path.is_dir() or any(entry.name not in (self._name, "metadata.yaml") for entry in path.iterdir()):
                raise MmkpError(f"{path}: holds something other than an earlier recording; choose another name")
            (path / "metadata.yaml").unlink(missing_ok=True)
        path.mkdir(parents=True, exist_ok=True)
        self._file = (path / self._name).open("wb")
        self._mcap = Writer(self._file, use_chunking=False, enable_data_crcs=True)
        self._mcap.start(profile="ros2", library="mmkp_ros")
        self._channels: dict[str, int] = {}
        self._topics: list[dict[str, Any]] = []
        self._counts: Counter[str] = Counter()
        self._first = self._last = 0

    def write(self, topic: str, message_type: str, data: bytes, t: float, latched: bool = False) -> None:
        """Add a serialized message that was received at `t`. A latched topic is played back to late subscribers."""
        # Readers of a file without chunks require that its times never fall.
        topic, ns = "/" + topic.lstrip("/"), max(round(t * 1e9), self._last)
        with self._writing("the messages so far can be read"):
            if topic not in self._channels:
                self._add_topic(topic, message_type, latched or topic == "/tf_static")
            self._mcap.add_message(self._channels[topic], log_time=ns, data=data, publish_time=ns)
            self._file.flush()
        self._first, self._last = self._first if self._counts else ns, ns
        self._counts[topic] += 1

    def write_message(self, topic: str, message: Any, t: float, latched: bool = False) -> None:
        """Add a message built by `datasets.messages`."""
        self.write(topic, message.__msgtype__, serialize(message), t, latched)

    def write_cloud(self, topic: str, cloud: Cloud) -> None:
        self.write_message(topic, cloud_message(cloud), cloud.t)

    def write_scene(self, topic: str, scene: Scene, frame_id: str = RIG_FRAME) -> None:
        self.write_message(topic, skeletons_message(scene, frame_id), scene.t)

    def write_rig(self, rig: Rig, t: float, topic: str = "rig") -> None:
        self.write_message(topic, make(TEXT, data=rig.model_dump_json(exclude_none=True)), t, latched=True)

    @property
    def size(self) -> int:
        """Bytes so far."""
        return self._file.tell()

    def close(self) -> None:
        if not self._file.closed:
            with self._writing("the bag has no index, but can be read"):
                self._mcap.finish()
                self._file.close()
                (self.path / "metadata.yaml").write_text(yaml_text(self._metadata()), encoding="utf-8")

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _writing(self, outcome: str) -> Iterator[None]:
        """After a failure nothing more can be added."""
        try:
            yield
        except OSError as error:
            with suppress(OSError):
                self._file.close()
            raise MmkpError(f"{self.path}: {error.strerror}; {outcome}") from None

    def _add_topic(self, topic: str, message_type: str, latched: bool) -> None:
        definition, _ = ros2_types().generate_msgdef(message_type, ros_version=2)
        schema = self._mcap.register_schema(message_type, "ros2msg", definition.encode())
        qos = [deepcopy(_LATCHED_QOS)] if latched else []  # a copy, or the YAML would have aliases
        metadata = {"offered_qos_profiles": yaml_text(qos) if qos else ""}
        self._channels[topic] = self._mcap.register_channel(topic, "cdr", schema, metadata)
        self._topics.append(
            {
                "name": topic,
                "type": message_type,
                "serialization_format": "cdr",
                "offered_qos_profiles": qos,
                "type_description_hash": ros2_types().hash_rihs01(message_type),
            }
        )

    def _metadata(self) -> dict[str, Any]:
        def span() -> dict[str, Any]:
            return {
                "starting_time": {"nanoseconds_since_epoch": self._first},
                "duration": {"nanoseconds": self._last - self._first},
                "message_count": self._counts.total(),
            }

        topics = [{"topic_metadata": topic, "message_count": self._counts[topic["name"]]} for topic in self._topics]
        information = {
            "version": 9,
            "storage_identifier": "mcap",
            "relative_file_paths": [self._name],
            "files": [{"path": self._name} | span()],
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "custom_data": None,
            "ros_distro": "jazzy",
        }
        return {"rosbag2_bagfile_information": information | span()}
