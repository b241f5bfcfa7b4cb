"""The recorder's slow file work: `python -m labapp.session checkpoint|seal|copy S.h5 [FOLDER]`.

It has a process of its own because h5py holds a global lock and can crash on a full disk, and a
network drive can hang.
"""

import sys
from pathlib import Path

from labapp.session.frames import DamageError
from labapp.session.writer import DAMAGE_STATUS, checkpoint, copy_session

if __name__ == "__main__":
    action, path = sys.argv[1], Path(sys.argv[2])
    if action == "copy":
        copy_session(path, Path(sys.argv[3]))
        sys.exit()
    try:
        checkpoint(path, seal=action == "seal")
    except DamageError as error:
        print(error, file=sys.stderr)
        sys.exit(DAMAGE_STATUS)
