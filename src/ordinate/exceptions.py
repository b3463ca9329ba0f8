"""The library's error and warning types."""


class TableError(ValueError):
    """The input cannot be used. The message names the location and the remedy."""


class OrdinateWarning(UserWarning):
    """A condition that could change a conclusion. It is also a note on the result."""
