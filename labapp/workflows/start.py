"""Checking a rig, and starting or resuming a test."""

from pathlib import Path
from typing import TYPE_CHECKING

from labapp.core import UserError, local_now
from labapp.core.files import write_whole
from labapp.formats.units import parse_duration
from labapp.recorder.children import DetachedProcess
from labapp.recorder.locks import is_recording
from labapp.rig import Rig, Sheet, Workspace, load_settings
from labapp.rig.procedures import Procedure
from labapp.testlog.procedure.engine import check_text
from labapp.testlog.procedure.planning import expected_length_s, planned
from labapp.workflows.rigs import RigFile

if TYPE_CHECKING:
    from labapp.recorder.acquisition.checks import Finding

# A seed whose first flashover comes early. The chamber and the warning are the ordinary ones.
DEMO_SEED, DEMO_SPEED = 19, 60
_REFUSAL = "labapp: "  # how the command line begins a message for the user


def check(
    rig: RigFile,
    workspace: Workspace,
    planned_s: float | None,
    sheet: Sheet | None = None,
    procedure_file: Path | None = None,
) -> "list[Finding]":
    """Check the positions of a rig that a test sheet uses, or all of them."""
    from labapp.recorder.acquisition.checks import check_rig

    procedure = load_settings(procedure_file, Procedure) if procedure_file else None
    used = RigFile(planned(rig.rig, sheet or Sheet(), procedure)[0], rig.folder)
    planned_s = planned_s or expected_length_s(procedure)
    return check_rig(used.rig, used.calibration(), workspace.sessions / "new", planned_s)


def about(procedure: Procedure) -> str:
    """Return a procedure's title, and who has checked it."""
    return f"{procedure.title}, {check_text(procedure)}."


def procedure_options(file: Path, rig: Rig, training: bool) -> list[object]:
    """Return the options of `labapp record` for a procedure. The simulator runs it sped up."""
    if rig.source != "simulated":
        return ["--procedure", file]
    return ["--procedure", file, "--speed", DEMO_SPEED, *(["--training"] if training else [])]


def planned_length_s(text: str, what: str) -> float | None:
    """Return a length of test that was typed into a form, where a bare number may mean hours."""
    if not (text := text.strip()):
        return None
    if not any(letter.isalpha() for letter in text):
        raise UserError(f"{what} give the unit too, as in {text} h.")
    return parse_duration(text, what)


def last_sheet(workspace: Workspace) -> Sheet:
    """Return the test sheet that was used last, or an empty one."""
    try:
        return load_settings(workspace.last_sheet, Sheet)
    except UserError:
        return Sheet()


def new_test_options(
    workspace: Workspace, rig: Path, sheet: Sheet, planned_s: float | None, energised: bool
) -> list[object]:
    """Keep a test sheet for next time, and return the options of `labapp record` for its test."""
    import tomlkit

    write_whole(workspace.last_sheet, tomlkit.dumps(sheet.model_dump(exclude_none=True)))
    options: list[object] = ["--rig", rig, "--sheet", workspace.last_sheet]
    if planned_s:
        options += ["--energised" if energised else "--duration", f"{planned_s:f}"]
    return options


def demo_options(speed: float) -> list[object]:
    """Return the options of `labapp record` for the demo."""
    return ["--seed", DEMO_SEED, "--speed", speed, "--duration", "4h"]


class Launch:
    """`labapp record`, detached, so that it does not depend on whoever started it."""

    def __init__(self, path: Path, *options: object) -> None:
        self.path = path
        self.child = DetachedProcess("labapp", "record", "--out", path, *options)
        self.starting = True

    @classmethod
    def new_test(cls, workspace: Workspace, label: str, *options: object) -> "Launch":
        """Start a recorder on a new session in a workspace."""
        try:
            workspace.prepare()
            path = workspace.new_session(label, local_now())
            return cls(path, "--workspace", workspace.root, *options)
        except OSError as error:
            raise UserError(f"Cannot record in {workspace.sessions}: {error.strerror}.") from error

    @classmethod
    def resume(cls, path: Path, by: str) -> "Launch":
        """Carry a test on or, if it has ended, seal it."""
        return cls(path, "--resume", f"--by={by}")

    def has_just_started(self) -> bool:
        """Whether it has taken its session since this was last asked."""
        started = self.starting and is_recording(self.path)
        self.starting &= not started
        return started

    def complaint(self) -> str:
        """Wait for it to exit, and return its message if it refused or never ran."""
        said = self.child.complaint()
        if _REFUSAL in said:
            return said.rpartition(_REFUSAL)[2]
        # A death during a test has an alarm of its own.
        return said.rpartition("\n")[2] if self.starting else ""
