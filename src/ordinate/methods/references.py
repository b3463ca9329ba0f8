"""The literature that methods paragraphs cite, by its citation in running text."""

REFERENCES = {
    "Aitchison 1986": "Aitchison, J. (1986). The Statistical Analysis of Compositional Data. "
    "Chapman and Hall, London.",
    "Anderson 2001": "Anderson, M. J. (2001). A new method for non-parametric multivariate "
    "analysis of variance. Austral Ecology 26, 32-46.",
    "Anderson 2006": "Anderson, M. J. (2006). Distance-based tests for homogeneity of multivariate "
    "dispersions. Biometrics 62, 245-253.",
    "Baccini et al. 1994": "Baccini, A., Caussinus, H. and de Falguerolles, A. (1994). Diabolic "
    "horseshoes. 9th International Workshop on Statistical Modelling, Exeter, 11-15 July 1994.",
    "Benjamini and Hochberg 1995": "Benjamini, Y. and Hochberg, Y. (1995). Controlling the false "
    "discovery rate: a practical and powerful approach to multiple testing. Journal of the Royal "
    "Statistical Society B 57, 289-300.",
    "Birks et al. 1990": "Birks, H. J. B., Line, J. M., Juggins, S., Stevenson, A. C. and ter "
    "Braak, C. J. F. (1990). Diatoms and pH reconstruction. Philosophical Transactions of the "
    "Royal Society of London B 327, 263-278.",
    "Blanchet et al. 2008": "Blanchet, F. G., Legendre, P. and Borcard, D. (2008). Forward "
    "selection of explanatory variables. Ecology 89, 2623-2632.",
    "Borcard et al. 1992": "Borcard, D., Legendre, P. and Drapeau, P. (1992). Partialling out the "
    "spatial component of ecological variation. Ecology 73, 1045-1055.",
    "Bray and Curtis 1957": "Bray, J. R. and Curtis, J. T. (1957). An ordination of the upland "
    "forest communities of southern Wisconsin. Ecological Monographs 27, 325-349.",
    "Cailliez 1983": "Cailliez, F. (1983). The analytical solution of the additive constant "
    "problem. Psychometrika 48, 305-308.",
    "Goodman 1986": "Goodman, L. A. (1986). Some useful extensions of the usual correspondence "
    "analysis approach and the usual log-linear models approach in the analysis of contingency "
    "tables. International Statistical Review 54, 243-309.",
    "Gower 1966": "Gower, J. C. (1966). Some distance properties of latent root and vector methods "
    "used in multivariate analysis. Biometrika 53, 325-338.",
    "Hill 1973": "Hill, M. O. (1973). Reciprocal averaging: an eigenvector method of ordination. "
    "Journal of Ecology 61, 237-249.",
    "Hill and Gauch 1980": "Hill, M. O. and Gauch, H. G. (1980). Detrended correspondence "
    "analysis: an improved ordination technique. Vegetatio 42, 47-58.",
    "Holm 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics 6, 65-70.",
    "Kruskal 1964": "Kruskal, J. B. (1964). Multidimensional scaling by optimizing goodness of fit "
    "to a nonmetric hypothesis. Psychometrika 29, 1-27.",
    "Legendre and Gallagher 2001": "Legendre, P. and Gallagher, E. D. (2001). Ecologically "
    "meaningful transformations for ordination of species data. Oecologia 129, 271-280.",
    "Lingoes 1971": "Lingoes, J. C. (1971). Some boundary conditions for a monotone analysis of "
    "symmetric matrices. Psychometrika 36, 195-203.",
    "Lynn and McCulloch n.d.": "Lynn, H. S. and McCulloch, C. E. (n.d.). Using principal "
    "components analysis and correspondence analysis for estimation in latent variable ecological "
    "models. Manuscript, New England Research Institutes and Cornell University.",
    "McArdle and Anderson 2001": "McArdle, B. H. and Anderson, M. J. (2001). Fitting multivariate "
    "models to community data: a comment on distance-based redundancy analysis. Ecology 82, "
    "290-297.",
    "Peres-Neto and Jackson 2001": "Peres-Neto, P. R. and Jackson, D. A. (2001). How well do "
    "multivariate data sets match? The advantages of a Procrustean superimposition approach over "
    "the Mantel test. Oecologia 129, 169-178.",
    "Peres-Neto et al. 2006": "Peres-Neto, P. R., Legendre, P., Dray, S. and Borcard, D. (2006). "
    "Variation partitioning of species data matrices: estimation and comparison of fractions. "
    "Ecology 87, 2614-2625.",
    "Rao 1964": "Rao, C. R. (1964). The use and interpretation of principal component analysis in "
    "applied research. Sankhyā A 26, 329-358.",
    "Rao and Scott 1984": "Rao, J. N. K. and Scott, A. J. (1984). On chi-squared tests for "
    "multiway contingency tables with cell proportions estimated from survey data. Annals of "
    "Statistics 12, 46-60.",
    "ter Braak 1985": "ter Braak, C. J. F. (1985). Correspondence analysis of incidence and "
    "abundance data: properties in terms of a unimodal response model. Biometrics 41, 859-873.",
    "ter Braak 1986": "ter Braak, C. J. F. (1986). Canonical correspondence analysis: a new "
    "eigenvector technique for multivariate direct gradient analysis. Ecology 67, 1167-1179.",
    "ter Braak and Juggins 1993": "ter Braak, C. J. F. and Juggins, S. (1993). Weighted averaging "
    "partial least squares regression (WA-PLS): an improved method for reconstructing "
    "environmental variables from species assemblages. Hydrobiologia 269/270, 485-502.",
    "Xie 1992": "Xie, Y. (1992). The log-multiplicative layer effect model for comparing mobility "
    "tables. American Sociological Review 57, 380-395.",
}


def find_references(text: str) -> list[str]:
    """Return the entries of `REFERENCES` that `text` cites."""
    cited = (key for key in REFERENCES if f"({key}" in text or f"; {key}" in text)
    return [REFERENCES[key] for key in cited]
