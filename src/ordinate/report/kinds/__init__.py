"""The content of the report on each kind of result. `report.registry` lists them."""
