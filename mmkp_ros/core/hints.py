"""Advice in error messages that suits how the user installed the package and started it."""

import re
import shlex
import sys
from importlib.metadata import version
from importlib.util import find_spec

from mmkp_ros.core.errors import MmkpError

# As in the train extra, which a colcon install does not have.
TRAINING = ("keras>=3.16", "numpy<2.6", "tensorflow>=2.22")
# ROS's own extensions are built for NumPy 1, which Keras 3.16 and TensorFlow 2.22 accept and then fail on.
TRAINING_ON_NUMPY_1 = ("keras>=3.13,<3.16", "tensorflow>=2.19,<2.22", "numpy<2")


def require_training() -> None:
    """An error with the pip command for this environment, unless Keras and TensorFlow are there and can run."""
    old_numpy = release("numpy") < (2, 0)
    if not (find_spec("keras") and find_spec("tensorflow")):
        cause = "training needs Keras and TensorFlow"
    elif old_numpy and (release("keras") >= (3, 16) or release("tensorflow") >= (2, 22)):
        cause = "Keras 3.16 and TensorFlow 2.22 need NumPy 2"
    else:
        return
    command = [sys.executable, "-m", "pip", "install", *(TRAINING_ON_NUMPY_1 if old_numpy else TRAINING)]
    raise MmkpError(f"{cause}; run: {shlex.join(command)}")


def for_ros(text: str) -> str:
    """With options spelt as launch arguments and parameters: `--cli-port /dev/x` as `cli_port:=/dev/x`.

    A quoted command is left as it is.
    """
    return re.sub(
        r"'(?:mmkp|sudo) [^']*'|(?<![\w-])--([a-z][a-z-]*)(?: (?=/|\d|iwr))?",
        lambda match: f"{match[1].replace('-', '_')}:=" if match[1] else match[0],
        text,
    )


def release(package: str) -> tuple[int, ...]:
    """The major and minor version that is installed; empty if none is."""
    try:
        return tuple(map(int, re.findall(r"\d+", version(package))[:2]))
    except ModuleNotFoundError:  # installed under another name, such as tensorflow-cpu
        return ()
