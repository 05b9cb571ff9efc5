"""Comparing durations."""

# Durations and limits both tend to be multiples of the frame period. With this slack, jitter in the stamps tips no
# decision, so a live run and its replay agree.
SLACK = 0.013
LATE = 1.0  # a stamp that goes back by less is out of order; by more, the clock has jumped


def longer_than(duration: float, limit: float) -> bool:
    return duration > limit + SLACK


def at_least(duration: float, limit: float) -> bool:
    return duration > limit - SLACK
