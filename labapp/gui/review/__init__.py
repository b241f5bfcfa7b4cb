"""Finding, comparing and studying stored tests."""
