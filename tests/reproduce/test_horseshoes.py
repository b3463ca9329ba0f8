import numpy as np
import pytest
from numpy.testing import assert_allclose

import ordinate as od
from ordinate.engines.linalg import compute_ca_axes
from ordinate.reproduce import horseshoes

NONE = np.nan
# Three CA singular values, G2 of independence, then R2 (quadratic, cubic) of CA and of RC(3).
EXPECTED = {
    "Normal 0.5": (0.4822, 0.1870, 0.0457, 262762, 1, 1, 0.975, 0.988),
    "Normal 0.8": (0.7800, 0.5354, 0.2846, 914956, 1, 0.999, 0.985, 0.960),
    "Poisson": (0.4982, 0.2365, 0.0978, 282911, 0.999, 0.988, 0.994, 0.966),
    "Gamma": (0.4804, 0.2273, 0.0946, 266391, 0.995, 0.976, 0.996, 0.994),
    "Negative binomial": (0.4896, 0.2493, 0.1215, 280627, 0.991, 0.941, 0.972, 0.976),
    "Binomial": (0.5000, 0.2143, 0.0714, 290841, 1, 1),  # its zeros leave RC(3) no estimate
    "Hyperbolic secant": (0.4795, 0.2200, 0.0748, 263552, 1, 0.999, 1, 0.988),
    "FGM 0.9": (0.2970, 0, 0, 93143, NONE, NONE, 1, 0.999),
    "Legendre (0.3, 0.15)": (0.2970, 0.1426, 0, 104638, 1, NONE, 0.977, 0.986),
    "Legendre (0.15, 0.3)": (0.2851, 0.1485, 0, 102611, 1, NONE, 0.970, 0.981),
    "Cosine (0.3, 0.15)": (0.2962, 0.1424, 0, 105791, 1, NONE, 0.982, 0.981),
    "Cosine (0.15, 0.3)": (0.2849, 0.1481, 0, 104274, 1, NONE, 0.962, 0.949),
}


@pytest.mark.parametrize(
    "case", horseshoes.MEIXNER_CASES + horseshoes.UNIFORM_CASES, ids=lambda case: case.title
)
def test_known_answers_of_the_gallery(case):
    record, expected = horseshoes.fit_gallery_case(case).summarize(), EXPECTED[case.title]
    assert_allclose([record[f"ca_singular{axis}"] for axis in (1, 2, 3)], expected[:3], atol=5.1e-5)
    assert round(record["g2_independence"]) == expected[3]
    r_squared = [
        record[f"{m}_r2_{shape}"] for m in ("ca", "rc") for shape in ("quadratic", "cubic")
    ]
    # 0.97252 is listed as 0.972 and 0.94848 as 0.949, as if rounded by way of four digits.
    assert_allclose(r_squared[: len(expected) - 4], expected[4:], atol=5.5e-4)


def test_finer_cuts_lift_the_arch_above_the_second_gradient():
    result = horseshoes.compute_singular_values_by_classes(10)
    assert_allclose(result.loc[4], [0.7287, 0.4391, 0.3651, 0.3200], atol=5e-5)
    full_table = od.simulate.bivariate("normal", rho=horseshoes.TWO_GRADIENTS, classes=10)
    assert_allclose(
        result.loc[10].iloc[[0, 2, 1, 3]], compute_ca_axes(full_table.values, 4).singular
    )


def test_rc_axes_of_fgm_are_the_terms_of_its_logarithm():
    alpha, x = 0.3, np.linspace(-0.9, 0.9, 10)
    fit = od.rc(od.simulate.bivariate("fgm", alpha=alpha), 3, penalty=0)
    for h in (1, 2, 3):
        monic, axis = x**h - np.polyval(np.polyfit(x, x**h, h - 1), x), f"axis{h}"
        assert fit.association[axis] == pytest.approx(alpha**h / h * monic.var(), rel=0.06)
        rows, columns = (np.corrcoef(s[axis], monic)[0, 1] for s in fit.scores()[:2])
        assert rows * columns == pytest.approx((-1) ** (h + 1), abs=0.01)
