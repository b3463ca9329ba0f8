"""The tuning constants of the marginal fit. Guards against rounding stay beside their formulas."""

from typing import NamedTuple


class QuadratureSettings(NamedTuple):
    """The accuracy of integration. Tuples are indexed by the number of coordinates."""

    relative_spacing: float  # in posterior SDs; a row's error is 2 exp(-2 pi^2 / this^2)
    radius: float
    max_spacing: tuple[float, ...]
    order: tuple[int, ...]
    budget_nanoseconds: float  # spent on a finer grid, since only the grid covers every mode
    min_node_count: int  # for a table above MAX_DENSE_CELLS, whatever the cost


# Quadrature
FITTING = QuadratureSettings(1.7, 4.5, (1, 0.25, 0.4, 0.7, 1.0), (2, 3, 2, 2, 2), 1e6, 400)
REPORTING = QuadratureSettings(1.2, 5.5, (1, 0.1, 0.2, 0.5, 0.9), (2, 9, 5, 3, 3), 5e7, 1200)
COARSE_GRIDS = ((1, 0), (0.25, 3.3), (0.5, 3.3), (0.75, 3.1), (1.0, 3.1))  # spacing and radius
MAX_DENSE_CELLS = 5e7  # above this, work on each cell is too slow, and all rows share the grid
MAX_RULE_CELLS = 5e6  # cells times adaptive nodes, above which reports use the order of the fit
MAX_NODE_CELLS = 2**23  # nodes times columns
LARGE_TABLE_MAX_NODES, LARGE_TABLE_NANOSECONDS = 4096, 2e10
MODE_TOLERANCE, ADAPTIVE_MODE_TOLERANCE, FIXED_MODE_TOLERANCE = 0.01, 1e-3, 1e-7
MAX_MODE_ITERATIONS = 40
MAX_STRATA, MIN_STRATUM_ROWS = 32, 20  # for rows with equal offsets to share a grid; on average

# Chunks
CACHE_CELLS = 2**17  # arrays of this size stay in the processor's cache
THREAD_CELL_RANGE = (2**18, 2**20)  # worth a thread; and large enough to hide Python's lock
MIN_CHUNK_COUNT = 16  # for chunks above the smallest size
MAX_SPARSE_DENSITY = 0.1

# Column prior. Tuples are in the order peak, optima, log tolerances, covariate effects, nuisance.
INITIAL_SCALES = (1.5, 1.5, 0.3, 0.7, 0.7)
PSEUDO_COLUMN_SCALES = (0.5, 0.3, 0.2, 0.1, 0.3)
MAX_SCALES = (float("inf"), 3.0, 0.7, float("inf"), 2.0)
MAX_MEAN_OPTIMUM = 25.0  # or the curves of a perfectly nested table diverge
# Wider than the estimate: large effects are then shrunk half as much, for 1% more squared error.
COVARIATE_SCALE_FACTOR = 2**0.5
PEAK_DEGREES_OF_FREEDOM = 5  # of Student's t
MAX_PRIOR_UPDATES, PRIOR_TOLERANCE = 4, 0.1  # the tolerance is on the log scales
FLAT_PRIOR_PRECISION = 1e-7  # only keeps matrices invertible

# Latent prior
MIN_RESIDUAL_VARIANCE = 0.005  # of positions about their predicted means, out of a total of 1

# EM
MAX_ETA_CHANGE = 1.5  # root mean square, in one M step
UNIFORM_STEP_WEIGHT = 0.02  # in that mean, of all rows alike beside those that are informative
MAX_CURVATURE_DECREASE = 0.7  # a proportion, in one M step
MAX_NUISANCE = 16.0  # a negative binomial of size e^16 is a Poisson
STEP_LENGTHS = (1, 0.3)  # tried in turn if the accelerated step fails
ANDERSON_MEMORY = 8
ROUND_ITERATIONS, MAX_ROUNDS = 8, 12  # a round has one prior and one quadrature
# Gains in the objective: a constant, and per coefficient. 0.005 means steps of 0.1 standard errors.
ROUND_TOLERANCE = (0.05, 1e-3)
FINAL_TOLERANCE = (1e-3, 2e-5, 1e-5)  # the third is per row

# Tests of columns, and new rows
WEAK_PRIOR_SD = (
    3.0  # of an unshrunk coefficient, so that a column absent from a treatment is finite
)
TEST_TOLERANCE = 1e-4  # in the log-likelihood of a column
MAX_DEGREES_OF_FREEDOM = 1e6  # stands for a known variance
UNKNOWN_DEPTH_SD = 2.0  # of the log of a new row's depth

# Starts and model selection
INITIAL_ROW_EFFECT_SD = 0.4
MAX_PRESENCE_EFFORT_SD = 1.2  # in logits: effort that varies 100-fold among 95% of the rows
MAX_POLYNOMIAL_POSITION = 2.5  # positions are clipped to this before powers are taken
PRUNING_STAGES = ((1, 4.0), (1, 1.0), (4, 0.5))  # iterations, and then a multiple of the margin
START_PRUNING_MARGIN = (5, 0.15)  # behind the best start: a constant, and per row
DUPLICATE_START_CORRELATION = 0.95
MIN_SCORE_GAIN = 1.0  # below this, by the score test, row effects are not fitted
REMAINING_GAIN_RATIO = 10  # a bound on what EM can still gain, over what its next step predicts
MIN_LOG_BAYES_FACTOR = 3.0  # for a more complex model
SAMPLE_ROW_RANGE = (500, 3000)  # for wide and for narrow tables
SAMPLE_CELLS, SAMPLE_NONZEROS_PER_COLUMN = 500_000, 100
