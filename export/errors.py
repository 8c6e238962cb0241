"""The error that users are meant to read."""


class UserError(Exception):
    """Bad input or usage. The message names the cause and, where there is one, the way out."""
