"""The constants of the working model, and of the decision rule."""

# The decision rule. A larger model is selected if its held-out gain is significant.
SIGNIFICANCE = 0.05  # one-sided
# The working model has an error of its own, which more data do not reduce. So a gain's standard
# error is at least these proportions of the deviance that the smaller model leaves, and explains.
MIN_REFIT_ERRORS, MIN_FACTOR_ERRORS = (0.004, 0.012), (0.001, 0.004)
MIN_STANDARD_ERROR = 0.005  # for classes and cycles
MIN_CELL_ERROR = 1.0  # a gain's sampling error is at least this over the number of cells
CLOSE_MARGIN, STRONG_MARGIN = 0.84, 2.33  # in SEs: under 80%, and 99%, of resamples decide alike
SHRINKAGE_CELLS, MAX_SHRINKAGE = 500, 0.4  # the smaller model's weight in a refit is this / cells
MIN_NEW_VARIANCE = 0.15  # of a new gradient's positions, beyond a curve of the earlier ones
MAX_DIMENSION = 4  # which stands for "more than three"
MAX_CLASS_COUNT = 10

# Cost
# A mask holds out one fold, and a repeat is a batch of masks. A large table can spare more cells.
SMALL_FOLDS, LARGE_FOLDS, LARGE_TABLE_CELLS = (10, 5), (6, 2), 8000  # folds, and masks in a repeat
REPEAT_CELLS, REPEAT_RANGE = 20_000, (2, 5)  # close decisions get more masks, within this budget
CLEAR_MARGIN = 1.645  # in SEs of one repeat
SINGLE_REPEAT_CELLS = 3000  # from this size, a clear decision needs only one repeat
SAMPLE_ROWS, SAMPLE_CELLS, SAMPLE_COLUMN_RANGE = 600, 60_000, (150, 400)
NODE_COUNTS = (1, 40, 180, 400)  # by dimension
PROJECTION_CELL_RANGE, ROW_NONZEROS = (100_000, 2_000_000), 50  # sparse rows get more columns
PROJECTION_NODE_COUNTS = (1, 400, 3000, 8000)
CYCLE_NODE_COUNT = 48
ROW_EFFECT_NODES, ROW_EFFECT_COPY_RANGE = 400, (1, 12)  # for presences
INITIAL_M_STEPS, START_ITERATIONS, ITERATIONS, UNMASKED_ITERATIONS = 2, 3, 12, 3
BILINEAR_ITERATIONS, FACTOR_ITERATIONS = 12, 8
SPARE_AXIS_COUNT = 2  # in the other half of the columns, for replication

# Regularization
NODE_TAIL, PROJECTION_NODE_TAIL = 0.08, 0.02  # the probability cut from each tail of N(0, 1)
BILINEAR_DISPERSION = 0.5  # of cube roots in units of their mean
FACTOR_VARIANCE, MAX_RESIDUAL = 0.3, 3.0  # the initial variance of its loadings; in SDs
SMOOTHING_BANDWIDTH, SMOOTHING_PRECISION = 0.3, 5.0  # in SDs of one gradient; of a correction
SMOOTHING_ROWS = 100  # with more rows the bandwidth falls as their cube root
ROWS_PER_DEGREE, MAX_CURVE_DEGREE = 12, 20  # of the curves of one gradient that are no factor
START_BANDWIDTH = 0.15
INTERCEPT_VARIANCE, SLOPE_VARIANCE, CURVATURE_VARIANCE, COVARIATE_VARIANCE = 100.0, 1.0, 0.1, 1.0
SHARED_VARIANCE = 1e-3  # of a coefficient that all columns have in common
ROW_EFFECT_VARIANCE_RANGE = (1 / 300, 2)
DISPERSION_PRIOR_CELLS = 100  # the weight of the pooled dispersion in that of a column
MAX_STEP_RMS, MAX_STEP = 1.2, 3  # of eta, and of a coefficient
LOSS_FLOOR = 0.05  # of a column's mean: added to cells and predictions, to bound the deviance
SPARSE_DENSITY = 0.15  # below this, presences are nearly Poisson
LONG_GRADIENT_ITERATIONS = 36
LEVERAGE_ROWS = 2  # the likelihood is raised to the power n / (n + this)
