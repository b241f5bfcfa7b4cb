"""From the rows that a reader yields to a session."""
