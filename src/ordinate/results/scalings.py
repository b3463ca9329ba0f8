"""The named scalings, as powers of the singular values on the rows and on the columns."""

COORDINATE_POWERS = {
    "row_principal": (1, 0),
    "column_principal": (0, 1),
    "standard": (0, 0),
    "principal": (1, 1),
}
VEGAN_POWERS = {"sites": (1, 0), "species": (0, 1), "symmetric": (0.5, 0.5)}
HILL_POWERS = {"hill": (1, 0), "hill_species": (0, 1), "hill_symmetric": (0.5, 0.5)}
SCALING_POWERS = COORDINATE_POWERS | VEGAN_POWERS | HILL_POWERS
