"""One module per command. `ordinate.cli.registry` lists them."""
