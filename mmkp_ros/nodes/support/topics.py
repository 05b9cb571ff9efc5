"""Topics that more than one node must agree on."""

IMAGES = ("stereo/left/image_raw/compressed", "stereo/right/image_raw/compressed")


def fault_topic(radar: str) -> str:
    """Where a radar node says why its clouds cannot give pose, which an empty cloud cannot show."""
    return f"{radar}/fault"
