"""One module for each file format. `ordinate.io.registry` lists the table formats."""
