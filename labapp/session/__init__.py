"""Sessions on disk: the journal during a test, and the HDF5 file made from it."""

from labapp.session.captures import CaptureFolder
from labapp.session.folder import LOG_NAME, has_journal, journal_folder, refuse_existing
from labapp.session.journal import Journal
from labapp.session.reader import Session, is_session, open_session
from labapp.session.summary import Summary
from labapp.session.writer import checkpoint, write_session

__all__ = [
    "LOG_NAME",
    "CaptureFolder",
    "Journal",
    "Session",
    "Summary",
    "checkpoint",
    "has_journal",
    "is_session",
    "journal_folder",
    "open_session",
    "refuse_existing",
    "write_session",
]
