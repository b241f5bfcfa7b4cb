"""The command line. Each command imports what it needs when it runs, so that help is quick."""

import gc
import os
import re
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from labapp import __version__
from labapp.cli import archive, files, live, log, rig, study, surges
from labapp.recorder.link import SUPERVISED

app = App(
    name="labapp",
    help="Records leakage current in a salt-fog chamber and warns before flashover.\n\n"
    "With no command, opens the window.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
app.default(live.window)
app.command(live.record)
app.command(log.log)
app.command(live.replay)
app.command(files.import_, name="import")
app.command(files.export)
app.command(files.info)
app.command(archive.backtest)
app.command(archive.report)
app.command(archive.verify)
app.command(archive.recover)
app.command(rig.check)
app.command(rig.calibrate)
app.command(study.study)
app.command(surges.surges)


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status: 0 for success, 2 for bad input."""
    try:
        return int(
            app(log.subcommand_first(arguments), exit_on_error=False, print_error=False) or 0
        )
    except CycloptsError as error:
        message = f"{error} See `labapp --help`."
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except Exception as error:
        from labapp.core import UserError

        if not isinstance(error, UserError):
            raise
        message = str(error)
    message = re.sub(r"(\S{400})\S+", r"\1…", message)  # it may quote what was given
    print(f"labapp: {message}", file=sys.stderr)
    return 2


def _wants_a_supervisor(arguments: list[str]) -> bool:
    """A supervisor runs this very command line again, as its recorder."""
    records = arguments[:1] == ["record"] and not {"-h", "--help"} & set(arguments)
    can_repeat = sys.orig_argv[-len(arguments) :] == arguments
    return records and can_repeat and SUPERVISED not in os.environ


def main() -> None:
    """The `labapp` program."""
    # The matrices are small, and starting a thread per core costs more than it gains.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")  # a Windows pipe may lack a name's letters
    if _wants_a_supervisor(sys.argv[1:]):
        from labapp.recorder.supervisor import supervise

        sys.exit(supervise([sys.executable, *sys.orig_argv[1:]]))
    gc.set_threshold(20_000)  # by default, collecting takes a tenth of the time of importing
    status = run(sys.argv[1:])
    gc.freeze()  # and as much again at exit
    sys.exit(status)
