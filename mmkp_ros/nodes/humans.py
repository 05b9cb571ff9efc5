"""Skeletons in the forms that robots expect: poses, obstacles, TF frames and the topics of REP-155."""

from importlib.util import find_spec

import numpy as np
from geometry_msgs.msg import Pose, PoseArray, TransformStamped
from pydantic import Field
from rclpy.publisher import Publisher
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from mmkp_ros.core.joints import SIDES
from mmkp_ros.core.settings import Settings
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.state import Occupant
from mmkp_ros.core.transform import Transform
from mmkp_ros.msg import SkeletonArray, State
from mmkp_ros.nodes.support import tf
from mmkp_ros.nodes.support.base import LATCHED, RELIABLE, MmkpNode
from mmkp_ros.nodes.support.messages import cloud_message, point_messages, skeletons_from, state_from
from mmkp_ros.perception.monitoring.footprint import footprints

_POSTURES = {"standing": "STANDING", "walking": "STANDING", "sitting": "SITTING", "lying": "LAYING"}
_LINKS = {"head": "head"} | {
    f"{side}_{part}": f"{side[0]}_{part}"
    for side in SIDES
    for part in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
}
_TRUNK = ("left_hip", "right_hip", "left_shoulder", "right_shoulder")
_SHORTEST = 1e-4


class HumansParameters(Settings):
    prefix: str = Field(
        "radar", pattern=r"^[A-Za-z][A-Za-z0-9]*$", description="A body's id is this and the person's: radar4."
    )
    joints: bool = Field(True, description="Also give the head, shoulders, elbows, wrists, hips, knees and ankles TF.")
    padding: float = Field(0.2, ge=0.05, le=1, description="How far humans/obstacles reaches past the joints (m).")


class HumansNode(MmkpNode):
    Parameters = HumansParameters
    live = ("joints", "padding")
    logs_health = False

    def setup(self) -> None:
        self._poses = self.create_publisher(PoseArray, "humans/poses", RELIABLE)
        self._tf = self.create_publisher(tf.TFMessage, "/tf", RELIABLE) if tf.HAS_TF else None
        self._bodies = _BodyTopics(self) if find_spec("hri_msgs") else None
        self.listen(SkeletonArray, "skeletons", self._on_skeletons, raw=True)
        self._obstacles = self.create_publisher(PointCloud2, "humans/obstacles", RELIABLE)
        self._lost: list[Occupant] = []
        self.create_subscription(State, "state", self._on_state, LATCHED)

    def _on_state(self, message: State) -> None:
        self._lost = [person for person in state_from(message).people if not person.tracked]

    def _on_skeletons(self, serialized: bytes) -> None:
        broadcaster = self._tf if self._tf and self._tf.get_subscription_count() else None
        placed = broadcaster or self._poses.get_subscription_count()
        avoided = self._obstacles.get_subscription_count()
        if not (placed or avoided or self._bodies):
            return
        message = deserialize_message(serialized, SkeletonArray)
        people = {f"{self.settings.prefix}{person.id}": person for person in skeletons_from(message) if person.names}
        if self._bodies:
            self._bodies.publish(message.header, people)
        if avoided:
            points = footprints(list(people.values()), self._lost, self.settings.padding)
            self._obstacles.publish(cloud_message(message.header, points))
        if placed:
            poses = PoseArray(header=message.header)
            links = [link for name, person in people.items() for link in self._place(name, person, poses)]
            self._poses.publish(poses)
            if broadcaster and links:
                broadcaster.publish(tf.TFMessage(transforms=links))

    def _place(self, name: str, person: Skeleton, poses: PoseArray) -> list[TransformStamped]:
        """Add the body to `poses`, and return its frames."""
        body, frame = _body_pose(person), self.frame(f"body_{name}")
        poses.poses.append(tf.pose_message(body))
        links = [tf.link(poses.header, frame, poses.poses[-1])]
        if self._tf and self.settings.joints:
            header = Header(stamp=poses.header.stamp, frame_id=frame)
            for joint, point in zip(person.names, point_messages(body.inverse().apply(person.positions)), strict=True):
                if joint in _LINKS:
                    links.append(tf.link(header, self.frame(f"{_LINKS[joint]}_{name}"), Pose(position=point)))
        return links


class _BodyTopics:
    def __init__(self, node: MmkpNode) -> None:
        from hri_msgs import msg

        self._node, self._types = node, msg
        self._tracked = node.create_publisher(msg.IdsList, "humans/bodies/tracked", RELIABLE)
        self._postures: dict[str, Publisher] = {}

    def publish(self, header: Header, people: dict[str, Skeleton]) -> None:
        kind = self._types.BodyPosture
        for name in self._postures.keys() - people.keys():
            self._node.destroy_publisher(self._postures.pop(name))
        for name, person in people.items():
            if name not in self._postures:
                self._postures[name] = self._node.create_publisher(kind, f"humans/bodies/{name}/posture", RELIABLE)
            posture = getattr(kind, _POSTURES.get(person.posture or "", "OTHER"))
            self._postures[name].publish(kind(header=header, posture=posture))
        self._tracked.publish(self._types.IdsList(header=header, ids=list(people)))


def _body_pose(person: Skeleton) -> Transform:
    """Midway between the hips, with x out of the chest and z toward the head.

    Without hips and shoulders it is the middle of the joints, with the axes of the skeleton's frame.
    """
    joints = dict(zip(person.names, person.positions, strict=True))
    if not joints.keys() >= set(_TRUNK):
        return Transform(np.eye(3), person.positions.mean(axis=0))
    left_hip, right_hip, left_shoulder, right_shoulder = (joints[name] for name in _TRUNK)
    origin = (left_hip + right_hip) / 2
    up = (left_shoulder + right_shoulder) / 2 - origin
    forward = np.cross(left_hip - right_hip + left_shoulder - right_shoulder, up)
    if np.linalg.norm(forward) < _SHORTEST:
        return Transform(np.eye(3), origin)
    axes = np.column_stack([forward, np.cross(up, forward), up])
    return Transform(axes / np.linalg.norm(axes, axis=0), origin)
