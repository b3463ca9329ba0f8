"""Response distributions and their links. `base` gives the form that every family has."""

from ordinate.families.base import Family
from ordinate.families.links import Link
from ordinate.families.registry import FAMILIES, FamilyName

__all__ = ["FAMILIES", "Family", "FamilyName", "Link"]
