"""The window. It draws what the recorder stored and sends it commands; it decides nothing."""
