"""Finding the most prominent person that both cameras see, and staying on them."""

import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.stereo.association import CalibrationCheck, Match, confidence, is_person
from mmkp_ros.stereo.block_matching import match_ranges
from mmkp_ros.stereo.cameras import StereoPair, size_of
from mmkp_ros.stereo.crops import crop_about, crop_in_other_view, jittered, search_crops
from mmkp_ros.stereo.movenet import Crop, MoveNet, Pyramid
from mmkp_ros.stereo.swaps import align_passes, median_pass
from mmkp_ros.stereo.triangulation import RANGE, bearings_of

MAX_AGE = 0.5  # seconds for which a person is tracked while the views disagree
SEARCH_PERIOD = 1.0  # seconds between searches for someone more prominent
SWITCH_RATIO = 1.7  # how much more prominent they must be


@dataclass(frozen=True)
class Observation:
    """The tracked person in one pair of images."""

    t: float
    id: int
    centre: Array  # (3,) where the views last agreed
    bearings: Array  # (2, passes, J, 6)
    votes: Array  # (2, G) how sure the passes are of left and right
    agreed: bool


class PersonTracker:
    def __init__(self, pair: StereoPair, detector: Path, passes: int = 1) -> None:
        """`pair` must be at the images' size. More `passes` over each image cost time, and steady the joints."""
        self.check = CalibrationCheck(pair)
        self._pair, self._passes = pair, passes
        self._detectors = (MoveNet(detector), MoveNet(detector))
        self._threads = ThreadPoolExecutor(2)
        self._pyramids: list[Pyramid] = []
        self._frames = self._searches = self._id = 0
        self._person: Match | None = None
        self._crops: list[Crop] = []
        self._missed = False
        self._seen_at = self._searched_at = self._switched_at = 0.0

    def step(self, t: float, images: Sequence[Array]) -> Observation | None:
        self._pyramids = [Pyramid(image) for image in images]
        # A stalled camera alone loses nobody: it takes a frame without them.
        if t < self._seen_at or (t - self._seen_at > MAX_AGE and self._missed):
            self._person = None
        observation = self._track(t) if self._person else None
        # The first person found may be a bystander, so searches start close together.
        pause = np.clip(self._searched_at - self._switched_at, 0.05, SEARCH_PERIOD)
        if not (observation and observation.agreed and 0 <= t - self._searched_at < pause):
            self._searched_at = t
            found = self._search(tracked=bool(observation and observation.agreed))
            if found and self._switch_to(t, found):
                observation = self._track(t)
        self._frames, self._missed = self._frames + 1, not (observation and observation.agreed)
        return observation

    def _track(self, t: float) -> Observation:
        def look(view: int) -> tuple[Array, Array]:
            counts = range(self._frames * self._passes, (self._frames + 1) * self._passes)
            return align_passes(np.stack([self._detect(view, jittered(self._crops[view], count)) for count in counts]))

        passes, votes = map(np.stack, zip(*self._threads.map(look, range(2)), strict=True))
        match = Match.of(self._pair, median_pass(passes))
        agreed = match.plausible and self._in_gate(t, match)
        if agreed:
            self.check.add(match)
            self._update(t, match)
        assert self._person
        bearings = bearings_of(self._pair, passes)
        if agreed:
            bearings[0, ..., RANGE:] = match_ranges(self._pair, self._pyramids, match)
        return Observation(t, self._id, self._person.centre, bearings, votes, agreed)

    def _in_gate(self, t: float, match: Match) -> bool:
        assert self._person
        step, place = match.centre - self._person.centre, self._person.centre
        distance = np.linalg.norm(place)
        in_depth = step @ place / distance
        gate = 0.4 + 2 * (t - self._seen_at)
        across = np.linalg.norm(step - in_depth * place / distance)
        return bool(across < gate and abs(in_depth) < gate + 0.05 * distance / self._pair.baseline)

    def _update(self, t: float, match: Match) -> None:
        self._person, self._seen_at = match, t
        self._crops = [crop_about(keypoints) for keypoints in match.keypoints]

    def _switch_to(self, t: float, found: Match) -> bool:
        if self._person and self._in_gate(t, found):
            if self._seen_at == t:
                return False
        elif self._person and found.salience < SWITCH_RATIO * self._person.salience:
            return False
        else:
            self._id, self._switched_at = self._id + 1, t
        self._update(t, found)
        return True

    def _search(self, tracked: bool) -> Match | None:
        """The most prominent of the people at whom the two views agree."""
        people = list(self._threads.map(lambda view: self._people_in(view, self._proposals(view, tracked)), range(2)))
        self._searches += 1
        for view in range(2):
            for keypoints in list(people[view]):
                if not any(self._match(view, keypoints, other).agrees for other in people[1 - view]):
                    crop = crop_in_other_view(self._pair, view, keypoints)
                    people[1 - view] += self._people_in(1 - view, [crop] if crop else [])
        matches = [Match.of(self._pair, np.stack(both)) for both in itertools.product(*people)]
        best = max((match for match in matches if match.agrees), key=lambda p: p.salience, default=None)
        if matches and not tracked:
            # The largest person in each view tells most about a wrong calibration: chance pairs may fit any.
            self.check.add(max(matches, key=lambda p: np.prod([_apparent_size(found) for found in p.keypoints])))
        return best

    def _match(self, view: int, keypoints: Array, other: Array) -> Match:
        return Match.of(self._pair, np.stack([other, keypoints] if view else [keypoints, other]))

    def _proposals(self, view: int, tracked: bool) -> list[Crop]:
        """Everywhere in the first frame; later the whole image and its tiles take turns, to bound a frame's cost."""
        whole, *tiles = search_crops(size_of(self._pyramids[view].image))
        if self._frames == 0:
            return [whole, *tiles]
        if self._person and not tracked:
            return [self._crops[view]]
        turns = range(self._searches * self._passes, (self._searches + 1) * self._passes)
        return [tiles[turn // 2 % len(tiles)] if turn % 2 else whole for turn in turns if turn % 2 or turn == turns[0]]

    def _people_in(self, view: int, places: list[Crop]) -> list[Array]:
        """The distinct people found by closing in from each place."""
        people: list[Array] = []
        for crop in places:
            keypoints = self._detect(view, crop)
            for least in (0.25, 0.35):
                crop = crop_about(keypoints)
                known = any(np.median(np.abs(other - keypoints)[:, :2]) < crop.side / 15 for other in people)
                if known or confidence(keypoints) < least:
                    break
                keypoints = self._detect(view, crop)
            else:
                people += [keypoints] if is_person(keypoints) else []
        return people

    def _detect(self, view: int, crop: Crop) -> Array:
        return self._detectors[view].detect(self._pyramids[view], crop)


def _apparent_size(keypoints: Array) -> float:
    return crop_about(keypoints).side * confidence(keypoints)
