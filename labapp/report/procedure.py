"""The report's section on the procedure."""

from labapp.core import hms
from labapp.report.facts import Facts
from labapp.report.pages import Document
from labapp.testlog.procedure import progress_of
from labapp.testlog.sentences import explain


def procedure(document: Document, facts: Facts) -> None:
    """Add its result and its deviations. The logbook lists its steps."""
    if not (progress := progress_of(facts.test)):
        return
    document.heading("Procedure")
    document.text(f"{progress.procedure.title}, {progress.check_text}.")
    if not progress.finished:
        unfinished = "The procedure is not finished."
        document.text(explain([progress.what_next]) if facts.test.ended else unfinished)
    document.text("\n".join(progress.method.summary()))
    rows = [[hms(each.time_s), explain(each.causes), each.by] for each in progress.deviations()]
    document.text("")
    document.table({"Time": 1, "Deviation": 6.5, "By": 1.5}, rows, "No deviation from its steps.")
