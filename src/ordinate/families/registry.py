"""The families by name."""

from typing import Literal

from ordinate.families.base import Family
from ordinate.families.binary import Bernoulli, Binomial
from ordinate.families.continuous import Gaussian
from ordinate.families.count import NegativeBinomial, Poisson
from ordinate.families.ordinal import Ordinal
from ordinate.families.tweedie import Tweedie
from ordinate.families.zero_inflated import ZeroInflatedNegativeBinomial

type FamilyName = Literal[
    "gaussian",
    "poisson",
    "negative_binomial",
    "bernoulli",
    "binomial",
    "ordinal",
    "tweedie",
    "zero_inflated_negative_binomial",
]

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Gaussian(),
        Poisson(),
        NegativeBinomial(),
        Bernoulli(),
        Binomial(),
        Ordinal(),
        Tweedie(),
        ZeroInflatedNegativeBinomial(),
    )
}
