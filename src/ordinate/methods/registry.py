"""The names, citations and axis unit of each method, for the verdict, figures and report."""

from typing import NamedTuple


class MethodInfo(NamedTuple):
    """How one method is presented.

    Attributes
    ----------
    display_name : str
        The short name, such as "CA".
    long_name : str
        The name in running text, such as "correspondence analysis".
    citations : tuple of str
        Keys of `references.REFERENCES`.
    cited_name : str, optional
        Replaces `long_name` in a methods paragraph.
    axis_name, axis_unit : str, optional
        By default an axis is "<display_name> axis", with its explained proportion, if any.
    inertia_name : str
        What the eigenvalues partition.
    is_linear : bool
        Whether column scores are directions, not optima.
    is_centred : bool
        Whether the origin of the default scaling is the centre of the rows.
    """

    display_name: str
    long_name: str
    citations: tuple[str, ...] = ()
    cited_name: str | None = None
    axis_name: str | None = None
    axis_unit: str | None = None
    inertia_name: str = "inertia"
    is_linear: bool = False
    is_centred: bool = True

    @property
    def full_name(self) -> str:
        """Such as "correspondence analysis (CA)"."""
        return self._format_name(self.long_name)

    @property
    def name_with_citations(self) -> str:
        """Such as "correspondence analysis (CA; Hill 1973)"."""
        return self._format_name(self.cited_name or self.long_name, *self.citations)

    @property
    def inline_name(self) -> str:
        """The shortest name that fits in a sentence: "CA", or "the unimodal model"."""
        return self.display_name if self.display_name[-1].isupper() else self.long_name

    def _format_name(self, name: str, *details: str) -> str:
        if self.display_name not in self.long_name:
            details = (self.display_name, *details)
        return f"{name} ({'; '.join(details)})" if details else name


METHODS = {
    "pca": MethodInfo(
        "PCA", "principal component analysis", inertia_name="variance", is_linear=True
    ),
    "ca": MethodInfo("CA", "correspondence analysis", ("Hill 1973",)),
    "dca": MethodInfo(
        "DCA",
        "detrended correspondence analysis",
        ("Hill and Gauch 1980",),
        cited_name="detrended CA",
        axis_unit="SD of turnover",
        is_centred=False,
    ),
    "ca_sqrt": MethodInfo(
        "CA of square roots", "CA of square roots", ("Hill 1973",), axis_name="CA (sqrt) axis"
    ),
    "pca_hellinger": MethodInfo(
        "Hellinger PCA",
        "Hellinger PCA",
        ("Legendre and Gallagher 2001",),
        inertia_name="variance",
        is_linear=True,
    ),
    "pcoa": MethodInfo("PCoA", "principal coordinates analysis", ("Gower 1966",)),
    "nmds": MethodInfo("NMDS", "non-metric multidimensional scaling", ("Kruskal 1964",)),
    "cca": MethodInfo("CCA", "canonical correspondence analysis", ("ter Braak 1986",)),
    "rda": MethodInfo(
        "RDA", "redundancy analysis", ("Rao 1964",), inertia_name="variance", is_linear=True
    ),
    "dbrda": MethodInfo(
        "dbRDA", "distance-based redundancy analysis", ("McArdle and Anderson 2001",)
    ),
    "rc": MethodInfo("RC", "the RC association model", ("Goodman 1986",)),
    "unimodal": MethodInfo(
        "unimodal model",
        "the unimodal model",
        ("ter Braak 1985", "Lynn and McCulloch n.d."),
        cited_name="a unimodal response model",
        axis_name="Gradient",
        axis_unit="SD units",
    ),
    "external": MethodInfo("your ordination", "your ordination"),
}

# `analyze` runs PCoA on one distance, and says which.
COMPARED_METHODS = METHODS | {
    "pcoa": MethodInfo(
        "Bray-Curtis PCoA", "Bray-Curtis PCoA", ("Bray and Curtis 1957", "Gower 1966")
    )
}
