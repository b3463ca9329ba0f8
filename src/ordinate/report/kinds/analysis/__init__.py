"""The content of the report on an `Analysis`: its figures, tables, text and data files."""
