"""Time stamps as tables spell them."""

from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

from pydantic import TypeAdapter

CLOCK_FORMS = "seconds, 13:45:10.25 or 2025-01-31 13:45:10.25"


def clock_seconds(text: str) -> float:
    """Of a time of day, or of a date and time, which is UTC unless it says otherwise. Raises ValueError."""
    moment = _clock_reader().validate_python(text.strip().replace(",", "."))
    if isinstance(moment, timedelta):
        return moment.total_seconds()
    return float(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


def unix_scale(stamp: float) -> float:
    """Seconds in its unit. A Unix time shows by its size whether it is in s, ms, µs or ns."""
    return next((10.0**-n for n in (9, 6, 3) if abs(stamp) > 10 ** (8 + n)), 1.0)


@cache
def _clock_reader() -> TypeAdapter[Any]:
    return TypeAdapter(datetime | timedelta)
