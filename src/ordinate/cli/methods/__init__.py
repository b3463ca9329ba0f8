"""One module per method of `ordinate fit`. `ordinate.cli.registry` lists them."""
