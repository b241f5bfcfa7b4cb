"""From a session to other programs' files."""
