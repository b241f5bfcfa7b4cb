"""The wavelet-packet filter."""

from functools import cache

import numpy as np
import pywt

from labapp.records import Floats


def packet_filter(series: Floats, wavelet: str, depth: int) -> Floats:
    """Return `series` rebuilt from the lowest band of its wavelet-packet tree, on the last axis.

    Every output but the last depends on later inputs. Live code therefore gives it a window that
    ends at the present, through `past_only_weights`.
    """
    tree = pywt.WaveletPacket(series, wavelet, mode="symmetric", maxlevel=depth, axis=-1)
    for node in tree.get_level(depth)[1:]:
        node.data = np.zeros_like(node.data)
    return np.asarray(tree.reconstruct(update=False))[..., : series.shape[-1]]


@cache
def past_only_weights(length: int, wavelet: str, depth: int) -> Floats:
    """Return the matrix for which `window @ matrix` equals `packet_filter(window)`.

    The filter is linear, so filtering each unit impulse once spares a transform per forecast.
    """
    return packet_filter(np.eye(length), wavelet, depth)
