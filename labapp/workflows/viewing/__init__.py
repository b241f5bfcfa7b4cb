"""Following a test, live or in a replay: all that the window shows, with nothing of Qt."""
