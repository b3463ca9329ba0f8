"""Find the header among titles, comments and blank lines."""

from collections.abc import Sequence
from itertools import pairwise, takewhile

from ordinate.exceptions import TableError
from ordinate.io.parsing.header_patterns import is_amount, is_id_name, is_number

type _Rows = Sequence[Sequence[str]]


def find_header(rows: _Rows) -> int:
    """Return the index of the first row that is about as full as the table and is not a title."""
    filled = {i: n for i, row in enumerate(rows) if (n := sum(map(bool, map(str.strip, row))))}
    if not filled:
        raise TableError("The file is empty.")
    # The fullest row may be malformed, so the second fullest gives the width.
    width = sorted(filled.values())[-2:][0]
    candidates = [i for i, count in filled.items() if count >= max(0.6 * width, min(2, width))]
    if width == 2 and filled.get(above := candidates[0] - 1) == 1:  # one name, and no corner cell
        no_corner = len(rows[above]) > 1 and rows[above][1].strip() and not rows[above][0].strip()
        if no_corner or any(map(is_number, rows[candidates[0]][1:])):
            return above
    candidates = _skip_preamble(rows, candidates, filled)
    for index, below in pairwise(candidates):
        if not _is_title(rows, index, below, filled[below] - filled[index]):
            return index
    return candidates[-1]


def _skip_preamble(rows: _Rows, candidates: list[int], filled: dict[int, int]) -> list[int]:
    """Lines such as "Year, 2020" are nearly as full as a narrow table that follows them."""
    pair_count = len(list(takewhile(lambda index: filled[index] == 2, candidates)))
    if not 1 < pair_count < len(candidates) or not rows[candidates[0]][0].strip():
        return candidates
    names = [cell for cell in rows[candidates[pair_count]] if cell.strip()]
    is_header = any(map(is_id_name, names)) and not any(map(is_amount, names))
    return candidates[pair_count:] if is_header else candidates


def _is_title(rows: _Rows, index: int, below: int, extra_cells: int) -> bool:
    """`extra_cells` is how many more cells are filled in the row `below`."""
    first, next_first = rows[index][0].strip(), rows[below][0].strip()
    if next_first.startswith("#q2:") or (is_id_name(first) and not is_id_name(next_first)):
        return False
    text_below = not any(map(is_amount, filter(str.strip, rows[below])))
    if first.startswith("#") and extra_cells >= 0 and next_first.startswith("#") and text_below:
        return True
    has_gap = below > index + 1
    # A header may lack its corner cell, so one extra cell alone proves nothing.
    if extra_cells > 1 and (text_below or has_gap):
        return True
    numbers_follow = any(is_number(cell) for row in rows[below + 1 :] for cell in row)
    if extra_cells == 1 and text_below and first:
        return numbers_follow or has_gap
    return extra_cells == 0 and text_below and numbers_follow and (has_gap or first[:1] == "#")
