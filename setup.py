"""The pip build, which has CMake generate the messages for the PyPI ROS wheels. colcon never runs this file."""

import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SHARED_FOLDERS = ("config", "launch", "msg", "rviz")
DISTRO = os.environ.get("MMKP_ROS_DISTRO") or "jazzy"


def listed(path: str) -> list[str]:
    return [line for line in Path(path).read_text().splitlines() if line and not line.startswith("#")]


def why_no_messages() -> str | None:
    if os.environ.get("MMKP_OFFLINE_ONLY"):
        return "MMKP_OFFLINE_ONLY is set"
    if "ROS_VERSION" in os.environ:
        return "a ROS install is sourced, so colcon builds them"
    if (platform.system(), platform.machine()) != ("Linux", "x86_64") or sys.version_info >= (3, 15):
        return "the ROS wheels are for x86-64 Linux and Python 3.12 to 3.14"
    for variable, default, language in (("CC", "cc", "c"), ("CXX", "c++", "c++")):
        compiler = shlex.split(os.environ.get(variable) or default)
        probe = [*compiler, "-fsyntax-only", "-I", sysconfig.get_path("include"), "-x", language, "-"]
        if not shutil.which(compiler[0]) or subprocess.run(probe, input=b"#include <Python.h>\n").returncode:
            return "they need a C++ compiler and Python's headers (g++ and python3-dev)"
    return None


def data_files(files: Iterable[Path], root: Path, destination: str = "") -> list[tuple[str, list[str]]]:
    kept = (file for file in files if file.is_file() and file.suffix != ".pyc")
    return [(str(destination / file.parent.relative_to(root)), [str(file)]) for file in kept]


class BuildMessages(build_ext):
    """Installs the messages under the environment's prefix, as the ROS wheels do, also in an editable install."""

    def run(self) -> None:
        ros = Path(importlib.util.find_spec("rosidl_adapter").origin).parents[4]
        stage = Path(self.build_temp, "messages").resolve()
        shutil.rmtree(stage, ignore_errors=True)
        python_dir = f"lib/python{sysconfig.get_python_version()}/site-packages"
        settings = {
            "BUILD_TESTING": "OFF",
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_INSTALL_PREFIX": stage,
            "CMAKE_PREFIX_PATH": ros,
            "MESSAGES_ONLY": "ON",
            "PYTHON_INSTALL_DIR": python_dir,
            "Python3_EXECUTABLE": sys.executable,
        }
        options = [f"-D{name}={value}" for name, value in settings.items()]
        environment = os.environ | {"AMENT_PREFIX_PATH": str(ros)}
        with tempfile.TemporaryDirectory() as build:
            subprocess.run(["cmake", "-S", ".", "-B", build, "-GNinja", *options], env=environment, check=True)
            subprocess.run(["cmake", "--build", build, "--target", "install"], env=environment, check=True)
        for pattern in ("lib/*.so", f"{python_dir}/mmkp_ros/*.so", f"{python_dir}/mmkp_ros/msg/*.py"):
            self.distribution.data_files += data_files(stage.glob(pattern), stage)
        if self.editable_mode:  # setuptools leaves data files out of an editable wheel
            self.run_command("install_data")

    def get_outputs(self) -> list[str]:
        return []

    def get_output_mapping(self) -> dict[str, str]:
        return {}


if reason := why_no_messages():
    print(f"mmkp_ros: building the offline commands without the ROS messages: {reason}", file=sys.stderr)
    messages = {}
else:
    generators = [
        f"ros-{DISTRO}-{name}" for name, *only in map(str.split, listed("generators.txt")) if only in ([], [DISTRO])
    ]
    messages = {
        "setup_requires": ["catkin_pkg", "cmake>=3.21,<4", "ninja", "numpy", *generators],
        "ext_modules": [Extension("mmkp_ros.msg", ["CMakeLists.txt"])],
        "cmdclass": {"build_ext": BuildMessages},
    }

# A build cannot see which extras were asked for, so any ROS but the `ros` extra's comes with the variable.
ros = [] if DISTRO == "jazzy" else [f"ros-{DISTRO}-rclpy[fastrtps]", f"ros-{DISTRO}-common-interfaces"]
shared = [Path("package.xml"), *(file for folder in SHARED_FOLDERS for file in Path(folder).rglob("*"))]
setup(
    version=ElementTree.parse("package.xml").findtext("version"),
    install_requires=listed("requirements.txt") + ros,
    data_files=data_files(shared, Path(), "share/mmkp_ros"),
    **messages,
)
