"""Saved fits: `archive` reads and writes the file, `codec` its JSON, and `registry` its types."""

from ordinate.methods.persistence.archive import load_fit, save_fit

__all__ = ["load_fit", "save_fit"]
