"""The live process, `labapp record`, and the client through which the window talks to it."""
