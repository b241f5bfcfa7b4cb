"""Editing a procedure, and trying it on the simulated chamber."""

from pathlib import Path
from typing import Any

from labapp.core import UserError, local_now
from labapp.rig import Workspace, checked, load_settings, save_settings
from labapp.rig.procedures import FOLDER, Procedure, procedure_files


def edited(content: dict[str, Any], edition: str, by: str, old: Procedure) -> Procedure:
    """Return a procedure from what was typed. A check does not carry over to other figures."""
    check = {"edition": edition, "by": by, "on": local_now().date()} if edition or by else None
    new = checked(content | {"checked": check}, Procedure, "Not accepted")
    if old.checked and (edition, by) == (old.checked.edition, old.checked.by):
        names = {"name", "title", "checked"}
        same = new.model_dump(exclude=names) == old.model_dump(exclude=names)
        return new.model_copy(update={"checked": old.checked if same else None})
    return new


def save(procedure: Procedure, like: Path, workspace: Workspace) -> Path:
    """Write a procedure as the lab's own file, with the comments of the one it was made from."""
    is_new = procedure.name != load_settings(like, Procedure).name
    name = procedure.name if is_new else like.stem
    if is_new and name.casefold() in map(str.casefold, procedure_files(workspace.calibration)):
        raise UserError(f"There is a procedure named {name}. Choose it, or use another name.")
    (folder := workspace.calibration / FOLDER).mkdir(parents=True, exist_ok=True)
    save_settings(procedure, folder / f"{name}.toml", like)
    return folder / f"{name}.toml"
