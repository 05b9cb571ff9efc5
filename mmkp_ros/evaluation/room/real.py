"""The cases that are built from MARS recordings."""

from collections.abc import Callable, Iterator, Sequence
from itertools import cycle

import numpy as np

from mmkp_ros.core.rig import load_rig
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.datasets.labelled.mars import RADAR_HEIGHT
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.evaluation.room.scoring import Row, Score, caught, fall_times, percent, play, score, tally
from mmkp_ros.evaluation.room.takes import (
    Clutter,
    Take,
    drawn_in,
    empty_room,
    moved,
    overlaid,
    slid,
    take_of,
    tipped,
)
from mmkp_ros.perception.model import Model
from mmkp_ros.simulation.tipping import Fall

SETTLED = slice(30, None)  # the frames that are scored
PROMPT = 5  # frames within which a newcomer should have a skeleton
EXCERPT = 250  # frames
FALL_FRAMES = 160
SPOTS = ((1.5, 40), (4.0, -40), (3.0, 20), (1.5, -40), (4.0, 40), (2.5, -25), (4.0, 0))
PAIRINGS: dict[str, Callable[[Take, Take], tuple[Take, Take]]] = {
    "side by side": lambda a, b: (slid(a, 0, 1), slid(b, 0, -1)),
    "one behind the other": lambda a, b: (a, slid(b, 2, 0)),
    "on an arc": lambda a, b: (moved(a, 3, 19.5), moved(b, 3, -19.5)),
}
FALLS = {
    "all points, a tenth of the Doppler": Fall(),
    "by gravity, no Doppler, no lift": Fall(easing=2, doppler=0, lift=0),
    "a quarter of the points": Fall(doppler=0.2, kept=0.25, clamped=True),
    "no points once down": Fall(easing=2, kept=0),
}
CLUTTER = {
    "5 strays, 4 still reflectors": Clutter(),
    "30 strays": Clutter(strays=30),
    "10 strays in 3 x 3 m": Clutter(strays=10, depth=3, reflectors=6, points=1),
    "wide, flickering reflectors": Clutter(jitter=0.12, points=8, steadiness=0.6, reflector_doppler=0.05),
    "vibrating reflectors": Clutter(jitter=0.03, points=5, reflector_doppler=0.2),
}


def scenes_of(take: Take, model: Model) -> list[Scene]:
    return play(take.clouds(), load_rig(height=RADAR_HEIGHT), model)


def score_of(take: Take, model: Model) -> Score:
    return score(scenes_of(take, model), take.joints)


def exercises(recordings: Sequence[Recording], model: Model) -> Iterator[Row]:
    scores, falls = [], 0
    for take in map(take_of, recordings):
        scenes = scenes_of(take, model)
        scores.append(score(scenes, take.joints))
        falls += len(fall_times(scenes))
    case = "Whole recordings"
    yield Row(case, "frames with a skeleton", percent(s[SETTLED].seen for s in scores))
    yield Row(case, "frames with a second person", percent(s[SETTLED].too_many for s in scores))
    yield Row(case, "skeleton within 0.5 s", tally(s.waits[0] <= PROMPT for s in scores))
    yield Row(case, "falls", str(falls))


def elsewhere(recordings: Sequence[Recording], model: Model) -> Iterator[Row]:
    takes = [take_of(recording, 0, EXCERPT) for recording in recordings]
    at_home = [score_of(take, model)[SETTLED] for take in takes]
    for case, facing in (("Moved, facing the radar", True), ("Moved, without turning", False)):
        spots = zip(takes, cycle(SPOTS))
        away = [score_of(moved(take, *spot, facing, louder=8), model)[SETTLED] for take, spot in spots]
        yield Row(case, "frames with a skeleton", percent(s.seen for s in away))
        yield Row(case, "frames with a second person", percent(s.too_many for s in away))
        yield _growth(case, [s.mae[0] for s in away], [s.mae[0] for s in at_home])


def pairs(recordings: Sequence[Recording], model: Model) -> Iterator[Row]:
    takes = [take_of(recording, 0, EXCERPT) for recording in recordings]
    for number, (name, place) in enumerate(PAIRINGS.items()):
        step = 1 + number * len(takes) // len(PAIRINGS)
        couples = [place(takes[first], takes[(first + step) % len(takes)]) for first in range(0, len(takes), 2)]
        whole = [score_of(overlaid(*couple), model) for couple in couples]
        together = [s[SETTLED] for s in whole]
        alone = [score_of(take, model)[SETTLED].mae[0] for couple in couples for take in couple]
        case = f"Two people 2 m apart, {name}"
        yield Row(case, "count right", percent(s.count_right for s in together))
        yield Row(case, "id changes", str(sum(s.id_changes for s in whole)))
        yield Row(case, "skeleton within 0.5 s", tally(wait <= PROMPT for s in whole for wait in s.waits))
        yield _growth(case, [mae for s in together for mae in s.mae], alone)


def close_pairs(recordings: Sequence[Recording], model: Model) -> Iterator[Row]:
    takes = [take_of(recording, 0, EXCERPT) for recording in recordings]
    couples = [(slid(a, 0, 0.4), slid(b, 0, -0.4)) for a, b in zip(takes[::3], takes[::-3], strict=True)]
    for name, away in (("who come together", (0, -1.2)), ("from the first frame", (0, 0))):
        scores = [score_of(overlaid(a, drawn_in(b, away)), model)[SETTLED] for a, b in couples]
        yield Row(f"Two people 0.8 m apart, {name}", "count right", percent(s.count_right for s in scores))


def falls(recordings: Sequence[Recording], model: Model) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for number, (name, fall) in enumerate(FALLS.items()):
        takes = (take_of(recording, 100 * number, FALL_FRAMES) for recording in recordings)
        played = (scenes_of(tipped(take, side, fall, rng), model) for take, side in zip(takes, cycle((1, -1))))
        yield Row(f"Tipped over: {name}", "one fall in 4 s", tally(caught(s, fall.start) for s in played))


def empty_rooms(seeds: Sequence[int], model: Model) -> Iterator[Row]:
    for name, clutter in CLUTTER.items():
        shares = (score_of(empty_room(EXCERPT, clutter, seed), model).too_many for seed in seeds)
        yield Row(f"Empty room: {name}", "frames with a person", percent(shares))


def _growth(case: str, errors: list[float], before: list[float]) -> Row:
    overall, worst = np.mean(errors) / np.mean(before) - 1, np.max(np.divide(errors, before)) - 1
    return Row(case, "change in MAE", f"{overall:+.1%} (worst {worst:+.1%})")
