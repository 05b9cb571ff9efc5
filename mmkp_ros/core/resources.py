"""Where the files that are not Python are installed."""

from pathlib import Path

from mmkp_ros.core.errors import MmkpError


def share_dir() -> Path:
    """The folder that holds config/, launch/, msg/ and rviz/: the checkout, or share/mmkp_ros of the install."""
    package = Path(__file__).resolve().parents[1]
    for folder in (package.parent, *(prefix / "share" / package.name for prefix in package.parents)):
        if (folder / "package.xml").is_file():
            return folder
    raise MmkpError(f"{package}: installed without its share/mmkp_ros folder; install it again")
