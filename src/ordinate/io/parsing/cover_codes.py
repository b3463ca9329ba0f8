"""Cover scales, and other codes that stand for amounts."""

import math

from ordinate.exceptions import TableError
from ordinate.io.options import Codes

BRAUN_BLANQUET = ("r", "+", "1", "2m", "2a", "2b", "2", "3", "4", "5")
_SCALES = {
    "ranks": (1, 2, 3, 4, 5, 6, 5, 7, 8, 9),  # an undivided 2 takes the middle of its three ranks
    "percent": (0.1, 0.5, 2.5, 4, 10, 20, 15, 37.5, 62.5, 87.5),
}


def parse_codes(codes: Codes | None) -> dict[str, float] | None:
    """Return the value of each code, from the name of a scale, a mapping, or "r=0.1,+=0.5"."""
    if codes is None:
        return None
    if isinstance(codes, str) and codes in _SCALES:
        return dict(zip(BRAUN_BLANQUET, _SCALES[codes], strict=True))
    try:
        if isinstance(codes, str):
            pairs = (pair.split("=") for pair in codes.split(","))
            values = {code.strip(): float(value) for code, value in pairs}
        else:
            values = {str(code).strip(): float(value) for code, value in codes.items()}
    except AttributeError, TypeError, ValueError:
        values = {}
    if not values or not all(map(math.isfinite, values.values())):
        raise TableError(
            "codes= must be 'ranks', 'percent', or a finite number for each code, as in "
            f"codes={{'r': 0.1, '+': 0.5}}; got {codes!r}."
        )
    return values
