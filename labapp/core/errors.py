"""The error that a user can put right."""


class UserError(Exception):
    """Bad input or a bad set-up. The message names the cause and the way out."""
