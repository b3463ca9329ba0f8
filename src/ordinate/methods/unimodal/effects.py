"""What covariates, predictors and groups explain."""

import numpy as np
import pandas as pd
from scipy import special

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate._validation import check_probability
from ordinate.engines.marginal.column_tests import run_column_tests
from ordinate.engines.marginal.regression_prior import RegressionPrior
from ordinate.engines.marginal.variation import partition_deviance
from ordinate.exceptions import TableError
from ordinate.methods.unimodal.base import UnimodalBase
from ordinate.results.axes import make_axis_frame, make_axis_names
from ordinate.results.calls import record_call


class EffectMethods(UnimodalBase):
    """The members of `UnimodalFit` for a designed study."""

    @property
    def covariate_coefficients(self) -> pd.DataFrame:
        """The effects on the link scale (n_columns, n_coefficients), shrunk towards their means."""
        if (terms := self.design.covariates) is None:
            return pd.DataFrame(index=self.table.columns)
        effects = self._parameters.covariate_effects * self._link_unit / terms.sds
        return pd.DataFrame(effects, self.table.columns, terms.labels)

    @property
    def predictor_coefficients(self) -> pd.DataFrame:
        """The change in position for a unit of each predictor (n_coefficients, n_axes)."""
        terms, prior = self.design.predictors, self.estimate.latent_prior
        if terms is None or not isinstance(prior, RegressionPrior):
            return make_axis_frame(np.zeros((0, self.n_axes)), pd.Index([]))
        return make_axis_frame(prior.model.coefficients[1:] / terms.sds[:, None], terms.labels)

    @record_call
    def test_columns(self, term: str, level: float = 0.95) -> pd.DataFrame:
        """Test which columns respond to a covariate or to a gradient, given all other terms.

        The test is of the likelihood ratio. It allows for the errors in the positions, and for
        `groups`. With row effects, a covariate's effect is relative to that in the typical column.

        Parameters
        ----------
        term
            A term of `covariates`, such as "treatment"; one of its coefficients, such as
            "treatmentB"; or a gradient, such as "axis1".
        level : default 0.95
            The coverage of the intervals.

        Returns
        -------
        DataFrame
            One row for each column of the table. `effect`, `lower` and `upper` are on the link
            scale, and not shrunk. They are those of `coefficient`: if `term` has several, the most
            significant, with an interval that holds for all of them at once. `p_value` is for the
            whole term, and `q_value` is Benjamini and Hochberg's false discovery rate.
            `attrs["notes"]` says how to read the effects.

        Raises
        ------
        TableError
            If `term` is not in the fit, or is confounded with `groups`.
        """
        from scipy.stats import false_discovery_control  # slow to import, and no fit needs it

        check_probability("level", level)
        indices, labels, sds = self._locate_term(term)
        is_covariate = indices[0] >= self._parameters.layout.covariates.start
        is_relative = bool(is_covariate) and self._parameters.has_row_effects
        groups = self.design.group_indices
        tests = run_column_tests(self.data, self.estimate, indices, groups, is_relative)
        best = abs(tests.effects / tests.errors).argmax(axis=1)
        effect, error, df = (part[np.arange(len(best)), best] for part in tests[:3])
        margin = special.stdtrit(df, 1 - (1 - level) / 2 / len(indices)) * error
        factors = self._link_unit / sds[best]
        bounds = np.sort([(effect - margin) * factors, (effect + margin) * factors], axis=0)
        values = {"effect": effect * factors, "lower": bounds[0], "upper": bounds[1]}
        values |= {"p_value": tests.p_values, "q_value": false_discovery_control(tests.p_values)}
        frame = pd.DataFrame({"coefficient": labels[best], **values}, self.table.columns)
        frame.attrs = {"term": term, "notes": self._describe_effects(is_relative)}
        return frame

    def partition_columns(self) -> pd.DataFrame:
        """Partition each column's variation, which is its deviance about a flat response.

        Returns
        -------
        DataFrame
            Of shape (n_columns, 4), with the proportions `covariates`, `gradients`, `groups` and
            `residual`, which sum to 1. Row effects and offsets are removed first. Covariates and
            gradients divide equally what either could explain. `groups` is the part of the rest by
            which rows of one group are more alike than chance would make them.
        """
        proportions = partition_deviance(self.data, self.estimate, self.design.group_indices)
        names = ["covariates", "gradients", "groups", "residual"]
        return pd.DataFrame(proportions, self.table.columns, names)

    def _locate_term(self, term: str) -> tuple[Array, pd.Index, Array]:
        """Return the parameters' indices and labels, and the divisors that give their units."""
        layout, terms = self._parameters.layout, self.design.covariates
        names = list(make_axis_names(self.n_axes))
        if terms is not None:
            is_term = np.asarray(terms.terms == term)
            is_term = is_term if is_term.any() else np.asarray(terms.labels == term)
            if is_term.any():
                if terms.terms[is_term][0] in self.design.find_confounded_terms(terms):
                    raise TableError(
                        f"term={term!r} is confounded with the groups, so it has no test. It needs "
                        "more groups than there are coefficients that are constant within them."
                    )
                indices = layout.indices[layout.covariates][is_term]
                return indices, terms.labels[is_term], terms.sds[is_term]
        if term in names:  # the design has -x^2 / 2
            labels = pd.Index([term, f"{term}^2"])
            return layout.axis_indices[:, names.index(term)], labels, np.array([1.0, -2.0])
        if terms is not None and term in terms.aliased:
            raise TableError(f"term={term!r} is aliased with earlier terms, so it has no test.")
        choices = format_list([*([] if terms is None else terms.terms.unique()), *names], 12)
        raise TableError(
            f"term={term!r} is not a covariate or a gradient of the fit, which has "
            f"{choices or 'neither'}. A predictor acts through the gradients, so test those."
        )

    def _describe_effects(self, is_relative: bool) -> tuple[str, ...]:
        notes = []
        if is_relative:
            text = (
                "The fit has row effects, so effects are relative to the typical column: a change "
                "in all columns alike cannot be told from a change in sampling effort."
            )
            notes.append(text)
        if (groups := self.design.groups) is not None:
            text = f"The independent units are the {len(groups.levels):,} levels of {groups.name}."
            notes.append(text)
        return tuple(notes)
