"""The page of one test, live or replayed."""
