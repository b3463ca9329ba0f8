"""Tuning constants of the joint fit. t is the linear predictor; sizes are numbers of cells."""

CHUNK_SIZE = 2**18  # fits the cache, and amortizes the cost of a thread

# Newton steps.
MAX_ITERATIONS = 200
MAX_CHOLESKY_PARAMETERS = 200  # above this, conjugate gradients are faster
MAX_CG_ITERATIONS, CG_TOLERANCE = 40, 1e-4  # relative to the predicted decrease
START_CG_TOLERANCE = 0.03  # to rank starts, and where the objective is far from quadratic
INITIAL_DAMPING, START_DAMPING = 1e-4, 0.01  # near an optimum, and from a start
MIN_DAMPING, MAX_DAMPING = 1e-11, 1e6

# Convergence and divergence.
DECREASE_TOLERANCE = 1e-9  # per parameter, in units of the smallest count
SHIFT_TOLERANCE = 1e-4  # a Newton step of this size in t leaves an error of about its square
N_ITER_NO_CHANGE = 4
DIVERGENT_SHIFT = 1e-3  # of an empty cell's t, once the objective is constant
MAX_PREDICTOR = 1000.0  # exp(-1000) is 0 in floating point
LIMIT_PREDICTOR, LIMIT_ITERATIONS = 1e5, 40  # to approach the limit of a divergent fit

# Steps of single rows or columns.
MAX_ROW_SHIFT = 8.0  # in t; the range in which a quadratic approximates an exponential
MAX_ROW_BACKTRACKS, MAX_ROW_ITERATIONS = 6, 80

# The multistart search.
STARTS_BY_SIZE = ((100, 12), (1000, 8), (3000, 6), (100_000, 4), (float("inf"), 2))
EXTRA_START_AXES = 2
START_ITERATIONS, START_TOLERANCE = 50, 2e-5  # relative to the objective
START_PRUNING_RATIO = 200  # of a start's excess over the best objective to its predicted decrease
SAME_OPTIMUM_TOLERANCE, MIN_AGREEING_STARTS = 1e-4, 4
CANDIDATE_RATIO = 1.05  # optima within this of the best count as competing
SPARSE_PROPORTION = 0.1  # of zeros
SMALL_TABLE_SIZE = 400
MIN_COUNTS_PER_PARAMETER = 4
SUBSAMPLE_SIZE, SUBSAMPLE_EXTENSION_ITERATIONS = 30_000, 3
DEFAULT_PENALTY = 0.3  # in units of one individual
NULL_AXIS_TOLERANCE = 1e-6

# Screening of random starts.
MAX_UNEXPLAINED_DEVIANCE = 0.15  # a dense table that fits better than this needs no screening
MAX_SCREENING_SIZE, MAX_STARTS_WITH_SCREENING = 20_000, 20
AGREEING_SCREENED_STARTS = 5, 8  # for one axis, and for several; a batch's best often agree
MAX_BATCH_STARTS, MAX_BATCH_SIZE = 48, 100_000
SCREENING_ITERATIONS, MAX_SCREENING_SHIFT = 16, 3.0
SCREENED_STARTS_PER_ROUND, PLAIN_STARTS_PER_ROUND = 3, 2

# The profile over the power of the link.
MAX_PROFILE_POWER, PROFILE_STEP, PROFILE_TOLERANCE = 2.0, 0.5, 2e-4
PROFILE_REFINEMENTS, PROFILE_ITERATIONS = 12, 40
FULL_PROFILE_SIZE = 500  # larger tables skip the powers far outside the interval
