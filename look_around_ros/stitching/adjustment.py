"""Bundle adjustment for a camera that only turns, with the joints' angles as a prior."""

import math
from collections.abc import Sequence

import numpy as np

from look_around_ros.geometry import optical
from look_around_ros.stitching.keyframe import Keyframe
from look_around_ros.stitching.matching import Link
from look_around_ros.stitching.optics import Floats, Optics

USUAL_DOUBT = math.radians(1.2)
"""Of a stated pose, until the pictures have shown how good the joints are."""
_TOLERANCES = (30.0, 10.0, 3.0, 1.5, 0.7, 0.5)
"""Pixels of disagreement at which a link counts half, step by step. A loop closes in the first."""
_INDEPENDENT = 4
"""A link's points err together, so they count as this many."""
_SHARED = len(Optics())


class _Errors:
    """How far the points of links lie from each other, in radians on the first frame's plane."""

    def __init__(self, links: Sequence[Link]) -> None:
        self._links = links
        self._points = np.array([link.points for link in links]).transpose(2, 3, 0, 1).copy()
        self._certain = np.array([link.certain for link in links]).transpose(2, 3, 0, 1).copy()
        spins = np.array([(link.first.spin, link.second.spin) for link in links])
        self._spins = spins.transpose(1, 2, 0)[..., None]
        self.scatter = np.array([link.scatter for link in links])
        self.pixel = np.array([link.first.pixel for link in links])

    def linearised(self, optics: Optics, with_optics: bool = False) -> tuple[Floats, Floats]:
        """Errors [L, M], and their slopes [L, M, 3] by a turn of the second frame in the world.

        Those by the optics follow, if they are asked for.
        """
        firsts = np.array([link.first.attitude for link in self._links])
        between = firsts.swapaxes(1, 2) @ np.array([link.second.attitude for link in self._links])
        errors, x, y = self._at(optics, between)
        flows = ((-x * y, -1 - y * y), (1 + x * x, x * y), (-y, x))
        slopes = np.stack([self._shown(dx, dy, optics) for dx, dy in flows], -1) @ firsts.swapaxes(
            1, 2
        )
        if with_optics:
            nudged = (Optics(*values.tolist()) for values in np.add(optics, 1e-5 * np.eye(_SHARED)))
            more = np.stack([(self._at(other, between)[0] - errors) / 1e-5 for other in nudged], -1)
            slopes = np.concatenate([slopes, more], -1)
        return errors, slopes

    def _at(self, optics: Optics, between: Floats) -> tuple[Floats, Floats, Floats]:
        (own_x, own_y), (x, y) = (
            optics.straighten(points[0], points[1], spin)
            for points, spin in zip(self._points, self._spins, strict=True)
        )
        rows = between.transpose(1, 2, 0)[..., None]
        x, y, ahead = (row[0] * x + row[1] * y + row[2] for row in rows)
        x, y = x / ahead.clip(0.05), y / ahead.clip(0.05)
        return self._shown(x - own_x, y - own_y, optics), x, y

    def _shown(self, x: Floats, y: Floats, optics: Optics) -> Floats:
        """In the picture's own scale, or a longer lens would shrink every error."""
        x, y = x / optics.scale[0], y / optics.scale[1]
        return np.concatenate([row[0] * x + row[1] * y for row in self._certain], 1)


def fit_second(link: Link, optics: Optics) -> None:
    """Turn the link's second frame onto its first. What the link cannot show stays as it is."""
    measure = _Errors([link])
    for _ in range(3):
        errors, slopes = (part[0] for part in measure.linearised(optics))
        prior = (2 * link.scatter / USUAL_DOUBT) ** 2 * np.eye(3)
        step = -np.linalg.solve(slopes.T @ slopes + prior, slopes.T @ errors)
        link.second.attitude = optical.rotation(step) @ link.second.attitude
        if np.linalg.norm(step) < 8 * link.first.pixel:
            break


def offsets(frames: Sequence[Keyframe]) -> Floats:
    """[N, 3] the rotation vectors, in the world, from each frame's prior to its attitude."""
    turns = np.array([frame.attitude @ frame.prior.T for frame in frames])
    sines = (turns - turns.swapaxes(1, 2))[:, (2, 0, 1), (1, 2, 0)] / 2
    size = np.linalg.norm(sines, axis=1).clip(1e-12)
    return sines * (np.arctan2(size, (np.trace(turns, axis1=1, axis2=2) - 1) / 2) / size)[:, None]


def adjust(
    frames: Sequence[Keyframe], links: Sequence[Link], optics: Optics, base_turns: bool
) -> tuple[Optics, float]:
    """Moves the frames, which are in the order of time. Returns the optics and the joints' doubt.

    If the `base_turns`, the joints tell only how far each frame is panned from the one before.
    """
    measure, index = _Errors(links), {frame: i for i, frame in enumerate(frames)}
    ends = np.array([(index[link.first], index[link.second]) for link in links])
    pixel, count = math.pi / frames[-1].fineness, 3 * len(frames)
    least_doubt = max(frames[-1].pixel, pixel)
    if not base_turns and _joints_fit(frames, measure):
        return Optics(), least_doubt
    places = np.column_stack(
        [
            (3 * ends[..., None] + np.arange(3)).reshape(-1, 6),
            np.tile(count + np.arange(_SHARED), (len(links), 1)),
        ]
    )
    size, doubt = count + _SHARED, USUAL_DOUBT
    cells = (places[:, :, None] * size + places[:, None]).ravel()
    for tolerance in _TOLERANCES:
        errors, slopes = measure.linearised(optics, with_optics=True)
        slopes = np.concatenate([-slopes[..., :3], slopes], -1)
        excess = (errors**2).sum(1) / (tolerance * measure.pixel + 2 * measure.scatter) ** 2
        weights = _INDEPENDENT / measure.scatter**2 / (1 + excess) ** 2
        weighted = slopes.swapaxes(1, 2) * weights[:, None, None]
        normal: Floats = np.bincount(cells, (weighted @ slopes).ravel(), size**2).reshape(
            size, size
        )
        gradient: Floats = np.bincount(places.ravel(), (weighted @ errors[..., None]).ravel(), size)
        _add_joints(normal[:count, :count], gradient[:count], frames, doubt, base_turns)
        stiffness = _stiffness(frames[-1])
        normal[count:, count:] += stiffness
        gradient[count:] += stiffness @ optics
        step = -np.linalg.solve(normal, gradient)
        for frame, turn in zip(frames, step[:count].reshape(-1, 3), strict=True):
            frame.attitude = optical.rotation(turn) @ frame.attitude
        most = (0.7, 0.7, 0.2 / frames[-1].radius ** 2, 0.2)
        optics = Optics(*np.clip(optics + step[count:], np.negative(most), most).tolist())
        off = abs(offsets(frames)[np.unique(ends)]).max(1)
        # A few frames say little about the joints, so the usual doubt counts as one more.
        doubt = math.hypot(np.quantile(off, 0.8) / 1.8, USUAL_DOUBT / len(off), least_doubt)
    return optics, doubt


def _joints_fit(frames: Sequence[Keyframe], measure: _Errors) -> bool:
    """Put the frames at their stated poses, if the pictures show nothing wrong with those."""
    found = [frame.attitude for frame in frames]
    for frame in frames:
        frame.attitude = frame.prior
    errors = np.linalg.norm(measure.linearised(Optics())[0], axis=1)
    excess = errors / (1.5 * measure.scatter + 0.1 * measure.pixel)
    if np.quantile(excess, 0.8) < 1 and excess.max() < 4:
        return True
    for frame, attitude in zip(frames, found, strict=True):
        frame.attitude = attitude
    return False


def _add_joints(
    normal: Floats, gradient: Floats, frames: Sequence[Keyframe], doubt: float, base_turns: bool
) -> None:
    def trust(errors: Floats) -> Floats:
        return 1 / (doubt**2 + errors**2 / 8)

    off = offsets(frames)
    weights = trust(np.linalg.norm(off, axis=1))[:, None].repeat(3, 1)
    if base_turns:
        weights[0, 2], weights[1:, 2] = 1 / doubt**2, 0
        steps = np.diff(off[:, 2] + [frame.turn for frame in frames])
        later, stiff = 3 * np.arange(1, len(frames)) + 2, trust(2 * steps) / 2
        for own, other, sign in ((later, later - 3, 1), (later - 3, later, -1)):
            normal[own, own] += stiff
            normal[own, other] -= stiff
            gradient[own] += sign * stiff * steps
    normal[np.diag_indices(len(normal))] += weights.ravel()
    gradient += (weights * off).ravel()


def _stiffness(frame: Keyframe) -> Floats:
    """The inverse covariance of the optics. The two focal lengths mostly err together."""
    spread = np.diag(np.square([0.01, 0.01, 0.01 / frame.radius**2, 0.02]))
    spread[:2, :2] += 0.03**2
    return np.linalg.inv(spread)
