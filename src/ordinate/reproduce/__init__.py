"""The tables and figures of the two papers behind the library, recomputed."""

from ordinate.reproduce.design import draw_table, published_tables
from ordinate.reproduce.run import Reproduction, reproduce
from ordinate.reproduce.study import recompute_tables

__all__ = ["Reproduction", "draw_table", "published_tables", "recompute_tables", "reproduce"]
