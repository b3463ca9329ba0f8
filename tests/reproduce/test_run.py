import pandas as pd
import pytest
from matplotlib.image import imread

import ordinate as od
from ordinate.reproduce import reproduce


def test_everything_is_written_and_summarised(tmp_path):
    output_directory, steps = tmp_path / "new" / "papers", []
    result = reproduce(
        output_directory, 2, progress=lambda *step: steps.append(step), unimodal_draws=0
    )
    assert sorted(result.files) == sorted(output_directory.glob("[!.]*"))
    assert [step for step in steps if step[1] == step[2]] == [
        ("Tables 1 and 2", 64, 64),
        ("Figures", 6, 6),
    ]
    contrasts = [imread(path)[::4, ::4].std() for path in output_directory.glob("*.png")]
    assert len(contrasts) == 6
    assert min(contrasts) > 0.05

    table = pd.read_csv(output_directory / "table2_bernoulli.csv")
    assert len(table) == 32
    assert table.filter(like="published").iloc[0].tolist() == [35, 29, 29]
    assert table["ca"].tolist() == pytest.approx(result.tables["ca"][32:].tolist(), abs=0.006)
    limits = pd.read_csv(output_directory / "figure1_limits.csv").query("family == 'poisson'")
    assert 1 - limits["ca"].var() / limits["optimum"].var() == pytest.approx(0.9905**2, abs=1e-4)
    assert result.means.loc[("poisson", "spread"), "ca_published"] == pytest.approx(96, abs=0.5)
    assert "(96)" in str(result)


def test_bad_arguments_are_refused_before_any_work(tmp_path):
    with pytest.raises(od.TableError, match=r"`draws`.*got 0"):
        reproduce(tmp_path, draws=0)
    (tmp_path / "taken").touch()
    with pytest.raises(od.TableError, match="Cannot write to the directory"):
        reproduce(tmp_path / "taken")


def test_a_file_of_the_user_is_not_overwritten(tmp_path):
    (tmp_path / "gallery.csv").write_text("original")
    with pytest.raises(od.TableError, match=r"gallery\.csv"):
        reproduce(tmp_path, 1, unimodal_draws=0, figure_format="svg")
    assert (tmp_path / "gallery.csv").read_text() == "original"
