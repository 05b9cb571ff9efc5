"""Which joints a model is trained on."""

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import KINECT, LAYOUTS, MARS
from mmkp_ros.datasets.labelled.recording import Recording


def joints_to_train(asked: str | None, recordings: list[Recording]) -> tuple[str, ...]:
    """The layout or names in `asked`, else every joint that has labels."""
    labelled = dict.fromkeys(name for recording in recordings for name in recording.labelled_joints)
    if not labelled:
        raise MmkpError("nothing to train on: the data has no labelled joint")
    if not asked or not asked.strip(", "):
        # A Kinect's hands and thumbs are too noisy to learn.
        return MARS if tuple(labelled) == KINECT else tuple(labelled)
    asked = asked.lower()
    names = LAYOUTS.get(asked) or tuple(dict.fromkeys(asked.replace(",", " ").split()))
    if missing := [name for name in names if name not in labelled]:
        raise MmkpError(f"--joints: the data has no labels for {', '.join(missing)}; it has {', '.join(labelled)}")
    return names
