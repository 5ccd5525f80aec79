"""Matches frames' gain, white balance and vignetting, and compares their sharpness."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from look_around_ros.stitching.keyframe import Keyframe, most_varied, overlaps
from look_around_ros.stitching.optics import Floats, Optics

NO_VIGNETTING = np.zeros((2, 3))
"""Vignetting is undone by the logarithms [off_centre, off_centre squared] @ this."""
_SAMPLES, _FEWEST = 128, 8
_LEAST_GAIN, _LEAST_TINT = 0.02, 0.005
"""Smaller differences can come from resampling alone."""


def lift(off_centre: Floats, vignetting: Floats) -> Floats:
    """[..., C] the logarithms that undo the vignetting."""
    return np.stack([off_centre, off_centre**2], -1) @ vignetting.astype(off_centre.dtype)


def match_colour(
    frame: Keyframe, others: Sequence[Keyframe], optics: Optics, vignetting: Floats
) -> None:
    """Quickly bring a frame to the colours of `others`, if it plainly differs from them."""
    differences = [np.zeros((0, 3))]
    for other in others:
        own, theirs = _shared(frame, other, optics, lambda f: f.tones)
        lifts = lift(theirs[:, 3], vignetting) - lift(own[:, 3], vignetting)
        differences.append(theirs[:, :3] + other.gains + lifts - own[:, :3])
    ratios = np.concatenate(differences)
    known = np.isfinite(ratios)
    ratios, known = ratios[known.any(1)], known[known.any(1)]
    if len(ratios) < _FEWEST:
        return
    # Edges and shadows change the brightness far more than the tint, so the two are judged apart.
    brightness = np.where(known, ratios, 0).sum(1) / known.sum(1)
    tints = (ratios - brightness[:, None])[known.all(1)]
    if len(tints) >= _FEWEST and _is_plain(tints, _LEAST_TINT):
        frame.gains = _median(brightness) + _median(tints)
    elif _is_plain(brightness, _LEAST_GAIN) or any(other.gains.any() for other in others):
        frame.gains = np.full(3, _median(brightness))


def match_sharpness(frame: Keyframe, other: Keyframe, optics: Optics) -> None:
    own, theirs = _shared(frame, other, optics, lambda f: f.detail)
    if len(own) >= _FEWEST:
        frame.softness = 0.9 * other.softness + float(_median(theirs[:, 0] - own[:, 0]))


def match_all(frames: Sequence[Keyframe], optics: Optics, is_final: bool) -> Floats:
    """Sets all gains at once, and at last the softnesses too. Returns the vignetting.

    The first frame keeps its gains.
    """
    index, pairs = {frame: i for i, frame in enumerate(frames)}, set()
    for frame in frames:
        near, held = overlaps(frame, frames, optics)
        partners = most_varied(held, 4 if is_final else 2)
        pairs |= {tuple(sorted((index[frame], index[near[i]]))) for i in partners}
    if not pairs:
        return NO_VIGNETTING
    ends = np.array(sorted(pairs))

    def fit(layers: Callable[[Keyframe], Floats], before: Floats, noise: float) -> Floats:
        samples = np.full((len(ends), 2, _SAMPLES, before.shape[1] + 1), np.nan, np.float32)
        for row, (first, second) in zip(samples, ends, strict=True):
            shared = _shared(frames[first], frames[second], optics, layers)
            row[:, : len(shared[0])] = shared
        channels = range(before.shape[1])
        return np.column_stack(
            [_solve(samples[..., c], samples[..., -1], ends, before[:, c], noise) for c in channels]
        )

    colours = fit(lambda f: f.tones, np.array([frame.gains for frame in frames]), 0.015)
    lifts = lift(np.array([0.5, 1.0]), colours[-2:])
    if max(np.quantile(abs(colours[:-2]), 0.8), abs(lifts.mean(1)).max()) < 0.6 * _LEAST_GAIN:
        colours[-2:], colours[abs(colours).max(1) < _LEAST_GAIN] = 0, 0
    for frame, gains in zip(frames, colours[:-2], strict=True):
        frame.gains = gains
    if is_final:
        softness = fit(lambda f: f.detail, np.zeros((len(frames), 1)), 0.15)[:-2, 0]
        for frame, soft in zip(frames, softness - np.median(softness), strict=True):
            frame.softness = float(soft)
    return colours[-2:]


def _shared(
    first: Keyframe, second: Keyframe, optics: Optics, layers: Callable[[Keyframe], Floats]
) -> tuple[Floats, Floats]:
    """[N, C] of each frame's `layers`, at places spread evenly over what both show."""
    own, other = layers(first), layers(second)
    homography = np.linalg.solve(
        second.to_world(optics, other.shape), first.to_world(optics, own.shape)
    )
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, own.shape[1::-1]
    warped = cv2.warpPerspective(other, homography, size, None, flags, 0, (np.nan,) * 4)
    places = np.flatnonzero(np.isfinite(own[..., -2] + warped[..., -2] + warped[..., -1]))
    if own.shape[2] > 2 and len(places) < _SAMPLES:  # Blue is the first to clip, as in a sky.
        places = np.flatnonzero(np.isfinite(warped[..., -1]))
    if len(places) > _SAMPLES:
        places = places[np.arange(_SAMPLES) * len(places) // _SAMPLES]
    rows, columns = np.divmod(places, size[0])
    ahead = homography[2] @ (columns, rows, np.ones(len(rows))) > 0
    return own[rows[ahead], columns[ahead]], warped[rows[ahead], columns[ahead]]


def _solve(values: Floats, radii: Floats, ends: Floats, before: Floats, noise: float) -> Floats:
    """A number for each frame and two for the radius, that make `values` [P, 2, N] agree."""
    gaps, count = values[:, 0] - values[:, 1], len(before)
    known = np.isfinite(gaps)
    radial = [radii[:, 0] ** power - radii[:, 1] ** power for power in (1, 2)]
    slopes = np.nan_to_num(np.stack([np.ones_like(gaps), -np.ones_like(gaps), *radial], 1))
    gaps, size = np.where(known, gaps, 0), count + 2
    places = np.column_stack([ends, np.tile([count, count + 1], (len(ends), 1))])
    cells = (places[:, :, None] * size + places[:, None]).ravel()
    prior = np.concatenate([[1e7], np.full(count - 1, 1.0), [2e3, 2e3]])
    found = start = np.concatenate([before, [0, 0]])
    for tolerance in (30 * noise, 5 * noise, 2 * noise, noise):
        errors = gaps + (found[places][:, None].astype(np.float32) @ slopes)[:, 0]
        weighted = slopes * (known / (tolerance**2 + errors**2))[:, None]
        blocks = weighted @ slopes.swapaxes(1, 2)
        normal = np.bincount(cells, blocks.ravel(), size**2).reshape(size, size)
        gradient = np.bincount(places.ravel(), (weighted @ errors[..., None]).ravel(), size)
        found = found - np.linalg.solve(normal + np.diag(prior), gradient + prior * (found - start))
    return found


def _is_plain(logarithms: Floats, least: float) -> bool:
    """Whether these [N, ...] differ from 0 all alike. What moved changes only some of them."""
    typical = _median(logarithms)
    return bool((abs(typical) > least + 2 * _median(abs(logarithms - typical))).any())


def _median(values: Floats) -> Floats:
    return np.sort(values, 0)[len(values) // 2]
