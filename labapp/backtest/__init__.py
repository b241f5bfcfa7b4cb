"""Scoring the live monitor on stored sessions. docs/warning.md defines the scores."""

from labapp.backtest.run import (
    Backtest,
    InsulatorResult,
    backtest,
    backtest_records,
    fixed_limits,
    score,
)

__all__ = ["Backtest", "InsulatorResult", "backtest", "backtest_records", "fixed_limits", "score"]
