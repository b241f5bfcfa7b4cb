"""A checkpoint, as the recorder runs it: `python -m labapp.session checkpoint|seal S.h5`.

It has a process of its own because h5py holds a global lock, and can crash on a full disk.
"""

import sys
from pathlib import Path

from labapp.session.writer import checkpoint

if __name__ == "__main__":
    checkpoint(Path(sys.argv[2]), seal=sys.argv[1] == "seal")
