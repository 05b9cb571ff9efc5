"""What the code imports and what the package declares must be the same."""

import ast
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import mmkp_ros

ROOT = Path(__file__).parents[2]
DISTRIBUTIONS = {
    "PIL": "pillow",
    "ai_edge_litert": "ai-edge-litert",
    "cv2": "opencv-python-headless",
    "paho": "paho-mqtt",
    "ruamel": "ruamel.yaml",
    "serial": "pyserial",
    "tf2_ros": "tf2_ros_py",
}
OPTIONAL = {"hri_msgs", "jax", "keras", "open3d", "sklearn", "small_gicp", "tensorflow"}
RUN_BUT_NOT_IMPORTED = {"ros2launch", "rosidl_default_runtime", "rviz2"}


def imported():
    modules = set()
    for file in (file for folder in ("mmkp_ros", "launch", "examples") for file in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    packages = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"mmkp_ros", "tomllib"}
    return {DISTRIBUTIONS.get(package, package) for package in packages}


def test_every_import_is_declared_and_every_dependency_is_used():
    from_pypi = set(re.findall(r"^[\w.-]+", (ROOT / "requirements.txt").read_text(), re.MULTILINE))
    manifest = ElementTree.parse(ROOT / "package.xml").getroot()
    needed = {each.text for each in manifest if each.tag in ("depend", "exec_depend")}
    from_ros = {name for name in needed if not name.startswith("python3-")}
    assert imported() - OPTIONAL == from_pypi | from_ros - RUN_BUT_NOT_IMPORTED


def test_the_package_knows_its_version():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == mmkp_ros.__version__
