"""Models of square and layered cross-classifications. A single table is one layer.

`layout` aligns the layers, `structure` writes each model as products of parameters, `search` fits
it, and `estimates` turns its parameters into identified quantities.
"""
