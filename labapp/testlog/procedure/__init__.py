"""The engine that runs a procedure: a pure function from a test's log to its next step and result.

It only advises. Each step begins when the operator says so, and the log keeps what was really set.
The rules look at what has been done, so no skip, override or late verdict can derail them.
"""

from labapp.testlog.procedure.engine import Progress, progress_of

__all__ = ["Progress", "progress_of"]
