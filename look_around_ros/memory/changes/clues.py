"""What tells a changed thing from other light, in each cell of an aligned pair."""

import cv2
import numpy as np

from look_around_ros.memory.changes.pair import Floats, Pair

CELL = 4
"""Pixels, either way."""
CLUES = 21
_OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
_LIGHT_WINDOW = 21
"""Pairs of cells. Light is the median ratio over so many, which no thing of half that sways."""
_LAMP_WINDOW = 15
"""Cells. This median follows the edge of a shadow, and swallows a large thing."""
_CLIPPED = 248


def clues(pair: Pair) -> Floats:
    """[CLUES, H / CELL, W / CELL], most of them 0 where nothing differs."""
    shared = cells(pair.shared.astype(np.float32)) > 0.99
    now, before, rigid = (
        cv2.GaussianBlur(pixels.astype(np.float32), (3, 3), 0.8)
        for pixels in (pair.now, pair.before, pair.rigid)
    )
    gain = _light(now, before, shared)
    # Whatever is clipped in one picture may be as bright as the other shows it.
    ceiling = np.minimum(_CLIPPED * gain, _CLIPPED)
    now, before, rigid = (
        cv2.log(cv2.min(each, ceiling) + 20) for each in (now, before * gain, rigid * gain)
    )
    apart, rigid_apart = (cv2.transform(now - other, _OPPONENT) for other in (before, rigid))
    bright, red, blue = cv2.split(apart)
    grey, earlier_grey = (cv2.transform(each, _OPPONENT[:1]) for each in (now, before))
    own, other = _slopes(grey), _slopes(earlier_grey)
    near, far = _outside(now, before, 3), _outside(now, before, 13)
    relit = before + _median(cells(now - before), _LAMP_WINDOW, now.shape)
    layers = [
        *(4 * part for part in (bright, red, blue)),
        *(8 * part for part in (*near, *far)),
        8 * cv2.add(*_outside(now, rigid, 3)),
        4 * cv2.extractChannel(rigid_apart, 0),
        6 * cv2.magnitude(red, blue),
        *(2 * cv2.magnitude(*slopes) for slopes in (own, other)),
        2 * cv2.magnitude(own[0] - other[0], own[1] - other[1]),
        2 * cv2.add(cv2.magnitude(*_slopes(red)), cv2.magnitude(*_slopes(blue))),
        3 * cv2.magnitude(*_slopes(cv2.extractChannel(rigid_apart, 0))),
        8 * cv2.add(*_outside(now, relit, 3)),
        4 * cv2.transform(now - relit, _OPPONENT[:1]),
        pair.parallax / 4,
        (grey + earlier_grey) / 2 - 4.7,
    ]
    pooled = np.arcsinh([cells(layer) for layer in layers])
    noise = np.median(pooled[12][shared]) if shared.any() else 0
    return np.concatenate([pooled * shared, [shared * (2 * noise), shared]], dtype=np.float32)


def cells(layer: Floats) -> Floats:
    return cv2.resize(layer, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA)


def _light(now: Floats, before: Floats, shared: Floats) -> Floats:
    """[H, W, 3] the gain that brings `before` to the light and the tone curve of `now`."""
    own, other = (np.log(cells(each) + 3) for each in (now, before))
    if shared.sum() < 20:
        return np.ones_like(now)
    ratio, level = own - other, ((own + other) / 2).mean(2)
    x, y = (
        (part - cv2.blur(part, (9, 9)))[shared] for part in (level * shared, ratio.mean(2) * shared)
    )
    slope = 0.0
    for _ in range(3):
        trust = 1 / (1 + ((y - slope * x) / 0.04) ** 2) ** 2
        slope = float(np.clip((trust * x) @ y / ((trust * x) @ x + 0.5), -0.3, 0.3))
    middle = float(np.median(other.mean(2)[shared]))
    ratio -= slope * (other - middle)
    ratio[~shared] = usual = np.median(ratio[shared], 0)
    light = _median(ratio[::2, ::2] - usual, _LIGHT_WINDOW, now.shape) + usual
    return cv2.exp(light + slope * (cv2.log(before + 3) - middle))


def _median(ratios: Floats, window: int, shape: tuple[int, ...]) -> Floats:
    """Of logarithms within a `window`, enlarged to `shape`. OpenCV's takes only bytes."""
    steps, half = np.clip(ratios * 100 + 128.5, 0, 255).astype(np.uint8), window // 2
    steps = cv2.copyMakeBorder(steps, half, half, half, half, cv2.BORDER_REFLECT)
    steps = cv2.medianBlur(steps, window)[half:-half, half:-half]
    return cv2.resize((steps - np.float32(128)) / 100, shape[1::-1])


def _slopes(layer: Floats) -> tuple[Floats, Floats]:
    return cv2.Sobel(layer, cv2.CV_32F, 1, 0, scale=0.5), cv2.Sobel(
        layer, cv2.CV_32F, 0, 1, scale=0.5
    )


def _outside(first: Floats, second: Floats, window: int) -> tuple[Floats, Floats]:
    """How far each one's colours lie outside those that the other has within a `window`."""
    near = np.ones((window, window), np.uint8)

    def beyond(own: Floats, other: Floats) -> Floats:
        over = cv2.max(own - cv2.dilate(other, near), cv2.erode(other, near) - own)
        return cv2.transform(np.maximum(over, 0), _OPPONENT[:1])

    return beyond(first, second), beyond(second, first)
