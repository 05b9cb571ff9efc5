from mmkp_ros.core.joints import joint_layout
from mmkp_ros.datasets.labelled.recording import Recording, labelled_joints


def joints_to_train(asked: str | None, recordings: list[Recording]) -> tuple[str, ...]:
    return joint_layout(asked, labelled_joints(recordings))
