"""The alarm sound, without Qt, so that the recorder can make it with no window open."""

import io
import shutil
import subprocess
import sys
import threading
import time
import wave
from contextlib import suppress
from functools import cache

import numpy as np

from labapp.core import Floats

_RATE_HZ = 16_000
_PLAYERS = (("paplay",), ("aplay", "-q"), ("pw-play", "-"))


@cache
def tone(urgent: bool) -> bytes:
    """Return a WAV file: a two-tone siren, or one soft note."""
    time_s = np.arange(_RATE_HZ // 4) / _RATE_HZ
    fade = np.minimum(np.minimum(time_s, time_s[::-1]) / 0.01, 1)
    notes = [
        fade * np.sin(2 * np.pi * hz * time_s) for hz in ((950, 700) * 2 if urgent else (660,))
    ]
    return _wav(np.concatenate(notes) * (28_000 if urgent else 12_000))


def _wav(samples: Floats) -> bytes:
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, _RATE_HZ, 0, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())
    return content.getvalue()


def play(urgent: bool) -> bool:
    """Sound once, and return whether this computer could."""
    return _play(tone(urgent))


def can_play() -> bool:
    """Whether this computer takes a moment of silence. Its speakers may still be turned down."""
    return _play(_wav(np.zeros(_RATE_HZ // 50)))


def _play(wav: bytes) -> bool:
    if sys.platform == "win32":
        import winsound

        with suppress(RuntimeError):
            winsound.PlaySound(wav, winsound.SND_MEMORY)
            return True
    for player in _PLAYERS:
        if shutil.which(player[0]):
            with suppress(OSError, subprocess.SubprocessError):
                subprocess.run(player, input=wav, capture_output=True, timeout=5, check=True)
                return True
    return False


class Sounder:
    """Repeats the sound for as long as it is asked to, and never makes its caller wait."""

    def __init__(self) -> None:
        self._playing: threading.Thread | None = None
        self._played_at = -np.inf
        self.mute = False  # the last try made no sound

    def keep_sounding(self, urgent: bool) -> bool:
        """Sound again if it is time to, and return whether it was."""
        due = time.monotonic() - self._played_at >= (2 if urgent else 10)
        if due and not (self._playing and self._playing.is_alive()):
            self._played_at = time.monotonic()
            self._playing = threading.Thread(target=self._play, args=(urgent,), daemon=True)
            self._playing.start()
        return due

    def _play(self, urgent: bool) -> None:
        self.mute = not play(urgent)
