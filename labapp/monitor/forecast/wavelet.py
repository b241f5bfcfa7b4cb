"""The wavelet-packet filter, and the Haar coefficients that end at the present."""

from functools import cache

import numpy as np
import pywt
from numpy.lib.stride_tricks import sliding_window_view

from labapp.core import Floats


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


def haar_approximations(windows: Floats, levels: tuple[int, ...]) -> Floats:
    """Return the newest Haar approximation of each window (rows, values), as (rows, levels).

    They are scaled to the values' unit, so level j is the mean of the last 2**j values. Haar
    needs no padding beyond the present, which a longer wavelet would have to make up.

    >>> haar_approximations(np.array([[0.0, 0.0, 2.0, 4.0]]), levels=(1, 2)).tolist()
    [[3.0, 1.5]]
    """
    return windows @ _approximation_weights(windows.shape[1], levels)


def haar_detail_rms(windows: Floats, level: int) -> Floats:
    """Return the root of the mean energy of each window's undecimated Haar details at `level`.

    A detail is half the difference between the means of two neighbouring runs of values, each
    2**(level - 1) long.

    >>> haar_detail_rms(np.array([[1.0, 3.0, 1.0, 3.0]]), level=1).tolist()
    [1.0]
    """
    details = windows @ _detail_weights(windows.shape[1], level)
    return np.asarray(np.sqrt((details**2).mean(axis=1)))


@cache
def _approximation_weights(length: int, levels: tuple[int, ...]) -> Floats:
    age, span = np.arange(length)[::-1, None], 2 ** np.array(levels)
    return np.asarray((age < span) / span)


@cache
def _detail_weights(length: int, level: int) -> Floats:
    wavelet = np.repeat([-1.0, 1.0], 2 ** (level - 1)) / 2**level
    return np.asarray(sliding_window_view(np.eye(length), len(wavelet), axis=1) @ wavelet)
