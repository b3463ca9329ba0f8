"""The command line. No numerical library is imported until a command runs."""

from ordinate.cli.app import main

__all__ = ["main"]
