import pandas as pd
import pytest

import ordinate as od

SPECIAL_LABELS = [
    "<script>document.title='ran'</script>",
    "</title></svg><img src=x onerror=\"document.title='ran'\">",
    "$\\nonsense$",
    "=SUM(A1)",
    "{{ 7 * 7 }} &amp;",
    "草原 Трава عشب",
    "bell\x07 and\nline",
    "k__Bacteria;" + "p__Proteobacteria;" * 300 + "g__Last",
]


@pytest.fixture(scope="session")
def special_labels():
    return SPECIAL_LABELS


@pytest.fixture(scope="session")
def special_report(tmp_path_factory):
    """The analysis and report of a table whose labels resemble markup, formulas or templates."""
    table = od.datasets.load("spider").to_frame()
    table.index = [*SPECIAL_LABELS, *table.index[len(SPECIAL_LABELS) :]]
    table.columns = [*SPECIAL_LABELS, *table.columns[len(SPECIAL_LABELS) :]]
    wet = od.datasets.metadata("spider")["WaterCon"].to_numpy() > 2
    groups = [SPECIAL_LABELS[int(is_wet)] for is_wet in wet]
    analysis = od.analyze(table, pd.DataFrame({SPECIAL_LABELS[0]: groups}, table.index))
    directory = tmp_path_factory.mktemp("odd")
    return analysis, od.write_report(
        analysis, directory, title=SPECIAL_LABELS[1], code=SPECIAL_LABELS[0]
    )
