"""Finding the most prominent person that both cameras see, and staying on them."""

import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.stereo.cameras import StereoPair, size_of
from mmkp_ros.stereo.crops import crop_about, crop_in_other_view, search_crops, varied
from mmkp_ros.stereo.matching import match_ranges
from mmkp_ros.stereo.movenet import Crop, MoveNet, Picture
from mmkp_ros.stereo.pairing import CalibrationCheck, Pairing, confidence, is_person
from mmkp_ros.stereo.swaps import align_passes, consensus
from mmkp_ros.stereo.triangulation import RANGE, marks_of

PATIENCE = 0.5  # seconds for which a person is followed while the views disagree
LOOK_AROUND = 1.0  # seconds between searches for someone more prominent
TAKEOVER = 1.7  # how much more prominent they must be


@dataclass(frozen=True)
class Sighting:
    """The followed person in one pair of images."""

    t: float
    id: int
    centre: Array  # (3,) where the views last agreed
    marks: Array  # (2, passes, J, 6)
    votes: Array  # (2, G) how sure the passes are of left and right
    agreed: bool


class Follower:
    def __init__(self, pair: StereoPair, detector: Path, passes: int = 1) -> None:
        """`pair` must be at the images' size. More `passes` over each image cost time, and steady the joints."""
        self.check = CalibrationCheck(pair)
        self._pair, self._passes = pair, passes
        self._detectors = (MoveNet(detector), MoveNet(detector))
        self._threads = ThreadPoolExecutor(2)
        self._pictures: list[Picture] = []
        self._frames = self._searches = self._id = 0
        self._person: Pairing | None = None
        self._crops: list[Crop] = []
        self._missed = False
        self._seen_at = self._searched_at = self._adopted_at = 0.0

    def step(self, t: float, images: Sequence[Array]) -> Sighting | None:
        self._pictures = [Picture(image) for image in images]
        # A stalled camera alone loses nobody: it takes a frame without them.
        if t < self._seen_at or (t - self._seen_at > PATIENCE and self._missed):
            self._person = None
        sighting = self._follow(t) if self._person else None
        # The first person found may be a bystander, so searches start close together.
        pause = np.clip(self._searched_at - self._adopted_at, 0.05, LOOK_AROUND)
        if not (sighting and sighting.agreed and 0 <= t - self._searched_at < pause):
            self._searched_at = t
            found = self._search(followed=bool(sighting and sighting.agreed))
            if found and self._adopt(t, found):
                sighting = self._follow(t)
        self._frames, self._missed = self._frames + 1, not (sighting and sighting.agreed)
        return sighting

    def _follow(self, t: float) -> Sighting:
        def look(view: int) -> tuple[Array, Array]:
            counts = range(self._frames * self._passes, (self._frames + 1) * self._passes)
            return align_passes(np.stack([self._detect(view, varied(self._crops[view], count)) for count in counts]))

        passes, votes = map(np.stack, zip(*self._threads.map(look, range(2)), strict=True))
        pairing = Pairing.of(self._pair, consensus(passes))
        agreed = pairing.plausible and self._is_followed(t, pairing)
        if agreed:
            self.check.add(pairing)
            self._settle_on(t, pairing)
        assert self._person
        marks = marks_of(self._pair, passes)
        if agreed:
            marks[0, ..., RANGE:] = match_ranges(self._pair, self._pictures, pairing)
        return Sighting(t, self._id, self._person.centre, marks, votes, agreed)

    def _is_followed(self, t: float, pairing: Pairing) -> bool:
        assert self._person
        step, place = pairing.centre - self._person.centre, self._person.centre
        distance = np.linalg.norm(place)
        in_depth = step @ place / distance
        leeway = 0.4 + 2 * (t - self._seen_at)
        across = np.linalg.norm(step - in_depth * place / distance)
        return bool(across < leeway and abs(in_depth) < leeway + 0.05 * distance / self._pair.baseline)

    def _settle_on(self, t: float, pairing: Pairing) -> None:
        self._person, self._seen_at = pairing, t
        self._crops = [crop_about(keypoints) for keypoints in pairing.keypoints]

    def _adopt(self, t: float, found: Pairing) -> bool:
        if self._person and self._is_followed(t, found):
            if self._seen_at == t:
                return False
        elif self._person and found.prominence < TAKEOVER * self._person.prominence:
            return False
        else:
            self._id, self._adopted_at = self._id + 1, t
        self._settle_on(t, found)
        return True

    def _search(self, followed: bool) -> Pairing | None:
        """The most prominent of the people at whom the two views agree."""
        people = list(self._threads.map(lambda view: self._probe(view, self._places(view, followed)), range(2)))
        self._searches += 1
        for view in range(2):
            for keypoints in list(people[view]):
                if not any(self._paired(view, keypoints, other).agrees for other in people[1 - view]):
                    crop = crop_in_other_view(self._pair, view, keypoints)
                    people[1 - view] += self._probe(1 - view, [crop] if crop else [])
        pairings = [Pairing.of(self._pair, np.stack(both)) for both in itertools.product(*people)]
        best = max((pairing for pairing in pairings if pairing.agrees), key=lambda p: p.prominence, default=None)
        if pairings and not followed:
            # The largest person in each view tells most about a wrong calibration: chance pairs may fit any.
            self.check.add(max(pairings, key=lambda p: np.prod([_boldness(found) for found in p.keypoints])))
        return best

    def _paired(self, view: int, keypoints: Array, other: Array) -> Pairing:
        return Pairing.of(self._pair, np.stack([other, keypoints] if view else [keypoints, other]))

    def _places(self, view: int, followed: bool) -> list[Crop]:
        """Everywhere in the first frame; later the whole image and its tiles take turns, to bound a frame's cost."""
        whole, *tiles = search_crops(size_of(self._pictures[view].image))
        if self._frames == 0:
            return [whole, *tiles]
        if self._person and not followed:
            return [self._crops[view]]
        turns = range(self._searches * self._passes, (self._searches + 1) * self._passes)
        return [tiles[turn // 2 % len(tiles)] if turn % 2 else whole for turn in turns if turn % 2 or turn == turns[0]]

    def _probe(self, view: int, places: list[Crop]) -> list[Array]:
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
        return self._detectors[view].detect(self._pictures[view], crop)


def _boldness(keypoints: Array) -> float:
    return crop_about(keypoints).side * confidence(keypoints)
