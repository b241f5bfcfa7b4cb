"""From records to the journal and the session file."""
