"""How common each colour is on an object, and on its backdrop."""

from typing import Any

import numpy as np

from look_around_ros.rig.frame import Pixels

_BINS = 32
_RARE = 1e-5
_SHADES = np.linspace(0.4, 0.9, 6)[:, None, None]
_MOST_SHADED = 20_000


def bins_of(colours: Pixels) -> Any:
    """[...] the numbers of the bins of `colours` [..., 3]."""
    coarse = (colours // (256 // _BINS)).astype(np.int32)
    return (coarse[..., 0] * _BINS + coarse[..., 1]) * _BINS + coarse[..., 2]


def density(bins: Any) -> Any:
    from scipy import ndimage

    counts = np.bincount(bins.ravel(), minlength=_BINS**3).reshape((_BINS,) * 3)
    return ndimage.gaussian_filter(counts / max(bins.size, 1), 0.7).ravel()


def density_in_shade(colours: Pixels) -> Any:
    """Of `colours` [N, 3] in shadows, which light from the surface itself may tint deeper."""
    lit = colours[:: len(colours) // _MOST_SHADED + 1].astype(float) + 1
    hues = lit / lit.max(1, keepdims=True, initial=1)
    shaded = [lit * _SHADES * hues ** (tint * (1 - _SHADES)) for tint in (0, 0.7, 1.4)]
    return density(bins_of(np.array(shaded).astype(np.uint8)))


def log_odds(thing: Any, backdrop: Any, doubt: float = 1.0) -> Any:
    """For the object, by bin. A colour that neither has is `doubt` times as likely the object's."""
    return np.log((thing + _RARE * doubt) / (backdrop + _RARE)).clip(-4, 5).astype(np.float32)
