"""Commands that prepare a rig."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from labapp.cli.output import print_json, print_table, remark

if TYPE_CHECKING:
    from labapp.rig import Calibration, Rig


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
    from labapp.recorder.acquisition.checks import check_rig
    from labapp.rig import Workspace

    settings, _, calibration = _load(rig, workspace)
    duration_s = None if duration is None else parse_duration(duration, "--duration")
    findings = check_rig(
        settings, calibration, Workspace.find(workspace).sessions / "new", duration_s
    )
    failures = [finding for finding in findings if finding.verdict == "fail"]
    if json:
        print_json({"ready": not failures, "checks": [f._asdict() for f in findings]})
    else:
        title = f"{settings.name}: {'NOT READY' if failures else 'ready'}"
        print_table(title, ["Check", "Result", ""], findings, numbers=False)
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
    uncertainty: float = 0.5,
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
        For gain: the reference's own uncertainty, in percent.
    against
        For gain: the reference's name or certificate, to keep with the result.
    json
        Print the calibration in force as JSON.
    workspace
        The folder that holds sessions and rig files.
    """
    from labapp.recorder.acquisition import calibrating
    from labapp.rig.calibration import HEADINGS

    settings, folder, calibration = _load(rig, workspace)
    now = datetime.now().astimezone()
    if step == "zero":
        calibration = calibrating.zeroed(settings, calibration, now)
    elif step == "gain":
        index = _input_index(settings, position)
        points = _ask_points(
            "mA" if index < len(settings.names) else "kV",
            lambda: calibrating.measure_point(settings, calibration, index),
            (lambda: calibrating.read_reference(settings)) if meter else None,
        )
        gain = calibrating.fit_gain(points, uncertainty, against, now)
        remark(calibrating.describe_gain(gain))
        calibration = calibrating.with_gain(calibration, index, gain)
    if step != "show":
        remark(f"Saved {calibration.save(folder, now)}")
    if json:
        print_json(calibration.model_dump(mode="json"))
        return
    rows = calibration.table(settings, now)
    print_table(f"Calibration of {settings.name}", HEADINGS, rows, numbers=False)
    if step == "show":
        print(
            "Next: `labapp calibrate zero`, then `labapp calibrate gain --position 1`, and so on."
        )


def _load(rig: Path | None, workspace: Path | None) -> "tuple[Rig, Path, Calibration]":
    from labapp.rig import Calibration, Workspace, load_rig

    settings, folder = load_rig(rig), rig.parent if rig else Workspace.find(workspace).calibration
    return settings, folder, Calibration.newest(settings, folder)


def _input_index(rig: "Rig", position: str | None) -> int:
    from labapp.core import UserError

    choices = [*map(str, range(1, len(rig.names) + 1)), "voltage"][: len(rig.inputs)]
    if (position or "").lower() not in choices:
        raise UserError(f"Say which input with --position: {', '.join(choices)}.")
    return choices.index((position or "").lower())


def _ask_points(
    unit: str, measure: Callable[[], float], read_meter: Callable[[], float] | None
) -> list[tuple[float, float]]:
    import sys

    from labapp.core import UserError
    from labapp.formats.units import parse_number

    points: list[tuple[float, float]] = []
    how = "press Enter" if read_meter else f"type the reference's reading in {unit}"
    while True:
        remark(f"Point {len(points) + 1}: set the source, then {how}. Type done to finish.")
        answer = sys.stdin.readline()
        if not answer or answer.strip().lower() == "done":
            return points
        try:
            reference = read_meter() if read_meter else parse_number(answer.strip(), "Reference")
            points.append((measure(), reference))
            remark(f"  The input reads {points[-1][0]:.5g} {unit}, the reference {reference:.5g}.")
        except UserError as error:  # one slip should not cost the points before it
            remark(f"  {error}")
