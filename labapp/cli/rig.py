"""Commands that prepare a rig."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from labapp.cli.output import print_json, print_table, remark

if TYPE_CHECKING:
    from labapp.rig import Rig
    from labapp.workflows.calibrate import GainRun


def check(
    *,
    rig: Path | None = None,
    duration: str | None = None,
    json: bool = False,
    workspace: Path | None = None,
) -> int:
    """Check a rig before a test. The exit status is 0 only if it is ready.

    Parameters
    ----------
    rig
        The rig file. Without one, the simulated chamber.
    duration
        The planned length of the test, such as 1000h, for the check of disk space.
    json
        Print JSON.
    workspace
        The folder that holds sessions and rig files.
    """
    from labapp.formats.units import parse_duration
    from labapp.rig import Workspace
    from labapp.workflows import start
    from labapp.workflows.rigs import RigFile

    folder = Workspace.find(workspace)
    chosen = RigFile.load(rig, folder)
    duration_s = None if duration is None else parse_duration(duration, "--duration")
    findings = start.check(chosen, folder, duration_s)
    failures = [finding for finding in findings if finding.verdict == "fail"]
    rows = [(finding.subject, finding.verdict, finding.text) for finding in findings]
    if json:
        checks = [dict(zip(("subject", "verdict", "text"), row, strict=True)) for row in rows]
        print_json({"ready": not failures, "checks": checks})
    else:
        title = f"{chosen.rig.name}: {'NOT READY' if failures else 'ready'}"
        print_table(title, ["Check", "Result", ""], rows, numbers=False)
    for finding in failures:
        remark(f"labapp: {finding.subject}: {finding.text}")
    return 2 if failures else 0


def calibrate(
    step: Literal["show", "zero", "gain"] = "show",
    /,
    *,
    rig: Path | None = None,
    position: str | None = None,
    meter: bool = False,
    uncertainty: float | None = None,
    against: str = "",
    json: bool = False,
    workspace: Path | None = None,
) -> None:
    """Show a rig's calibration, zero its inputs, or measure an input's gain.

    Parameters
    ----------
    step
        Zero first, with the high voltage off. Gain then asks for one point after another.
    rig
        The rig file. Calibrations are saved beside it.
    position
        For gain: the insulator's position from 1, or voltage.
    meter
        For gain: read the rig's reference meter, instead of asking for its readings.
    uncertainty
        For gain: the reference's own uncertainty, in percent. By default 0.5.
    against
        For gain: the reference's name or certificate, to keep with the result.
    json
        Print the calibration in force as JSON.
    workspace
        The folder that holds sessions and rig files.
    """
    from labapp.core import local_now
    from labapp.rig import Workspace
    from labapp.rig.calibration import HEADINGS
    from labapp.workflows.calibrate import REFERENCE_PERCENT, GainRun, zero
    from labapp.workflows.rigs import RigFile

    chosen = RigFile.load(rig, Workspace.find(workspace))
    if step == "zero":
        remark(f"Saved {zero(chosen)}")
    elif step == "gain":
        run = GainRun(chosen, _input_index(chosen.rig, position))
        _ask_points(run, meter)
        reference_percent = REFERENCE_PERCENT if uncertainty is None else uncertainty
        remark(run.describe(reference_percent))
        remark(f"Saved {run.save(reference_percent, against)}")
    settings, calibration, now = chosen.rig, chosen.calibration(), local_now()
    if json:
        print_json(calibration.model_dump(mode="json"))
        return
    rows = calibration.table(settings, now)
    print_table(f"Calibration of {settings.name}", HEADINGS, rows, numbers=False)
    if step == "show":
        print(
            "Next: `labapp calibrate zero`, then `labapp calibrate gain --position 1`, and so on."
        )


def _input_index(rig: "Rig", position: str | None) -> int:
    from labapp.core import UserError

    choices = [*map(str, range(1, len(rig.names) + 1)), "voltage"][: len(rig.inputs)]
    if (position or "").lower() not in choices:
        raise UserError(f"Say which input with --position: {', '.join(choices)}.")
    return choices.index((position or "").lower())


def _ask_points(run: "GainRun", meter: bool) -> None:
    import sys

    from labapp.core import UserError
    from labapp.formats.units import parse_number

    how = "press Enter" if meter else f"type the reference's reading in {run.unit}"
    while True:
        remark(f"Point {len(run.points) + 1}: set the source, then {how}. Type done to finish.")
        answer = sys.stdin.readline()
        if not answer or answer.strip().lower() == "done":
            return
        try:
            run.measure(None if meter else parse_number(answer.strip(), "Reference"))
            measured, reference = run.points[-1]
            remark(f"  The input reads {measured:.5g} {run.unit}, the reference {reference:.5g}.")
        except UserError as error:  # one slip should not cost the points before it
            remark(f"  {error}")
