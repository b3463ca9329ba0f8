"""Plot data: each function takes a result and returns points, curves and text.

Nothing here imports matplotlib, so any renderer can draw it. Labelled points are a DataFrame with
one row for each point. `remarks` are the sentences of a figure's footnote. Arguments are those of
the function of `ordinate.plot` that draws the data.
"""
