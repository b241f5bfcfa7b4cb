"""The test report: one PDF, in black and grey so that it prints anywhere."""

from labapp.report.content import write_report

__all__ = ["write_report"]
