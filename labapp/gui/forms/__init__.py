"""The dialogs that take input."""
