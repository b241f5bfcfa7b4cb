"""Sweeps of many fits, which carry on where they were interrupted."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib

from labapp import __version__

Progress = Callable[[int, int], object]


def run_jobs(
    function: Callable[..., Any],
    shared: object,
    tasks: Sequence[object],
    folder: Path,
    progress: Progress,
    parallel: bool = True,
) -> list[Any]:
    """Return `function(shared, task)` for each task; its result must suit JSON.

    Each result is kept in `folder` until all are done, named by all that it depends on.
    """
    sweep = joblib.hash((__version__, function.__qualname__, shared))
    files = [folder / f"{sweep[:12]}-{joblib.hash(repr(task))[:16]}.json" for task in tasks]
    results: dict[Path, Any] = {}
    for file in files:
        with suppress(OSError, ValueError):  # not done yet, or cut short
            results[file] = json.loads(file.read_text(encoding="utf-8"))
    waiting = {file: task for file, task in zip(files, tasks, strict=True) if file not in results}
    total = len(results) + len(waiting)
    progress(len(results), total)

    workers = min(joblib.cpu_count(), len(waiting), 8) if parallel else 1
    with joblib.Parallel(max(workers, 1), return_as="generator_unordered") as pool:
        finished = pool(
            joblib.delayed(_keyed)(file, function, shared, t) for file, t in waiting.items()
        )
        for file, result in finished:
            text = json.dumps(result)
            results[file] = json.loads(text)
            with suppress(OSError):  # a read-only workspace only loses the resuming
                folder.mkdir(parents=True, exist_ok=True)
                file.write_text(text, encoding="utf-8")
            progress(len(results), total)
    with suppress(OSError):
        for file in results:
            file.unlink(missing_ok=True)
        folder.rmdir()
    return [results[file] for file in files]


def _keyed(
    key: Path, function: Callable[..., Any], shared: object, task: object
) -> tuple[Path, Any]:
    return key, function(shared, task)
