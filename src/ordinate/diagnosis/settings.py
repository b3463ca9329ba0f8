"""The constants of the diagnosis. Those of held-out prediction are in `engines.quasi.settings`."""

# Subset
CELL_RANGE = (100_000, 300_000)  # sparse rows get more columns, and then pools of columns
POOL_COUNT = 200

# Structure
SMALL_TABLE_CELLS = 2000  # below this, a gradient can be missed, so the evidence is never strong
MIN_SHAPE_LEAD = 1.28  # of classes or a cycle on gradients, in sampling errors: p = 0.1
MIN_SEAM_SIMILARITY = 0.1  # of neighbours anywhere on a cycle, as a proportion of the median
MIN_MEMBERSHIP = 0.9  # the mean posterior probability of a row's own class
NESTED_ROW_EFFECT_SD = 1.2  # in logits; more than sampling effort plausibly explains
MAX_SERIATION_GAPS = 0.05  # per presence
MAX_REPLICATION_STATISTIC = 10  # rows times squared replication; 1% of model tables exceed it
MIN_COPIED_CELLS = 8  # sparser rows and columns can be equal by chance, so they are not named

# Axis classification, as proportions of an axis's variance
MIN_SHARED_VARIANCE = 0.3  # with a gradient, for the axis to represent it
LATE_AXIS_PENALTY = 0.05  # for each earlier axis
MIN_CURVE_VARIANCE = 0.4  # for an artefact
MIN_SINGLE_CURVE_VARIANCE = 0.6  # for a curve of one gradient to be preferred to a product
MIN_NUISANCE_VARIANCE = 0.6  # for an axis of row totals or of covariates
AXIS_SIGNIFICANCE = 0.01
MAX_SUBGROUP_PROPORTION, MIN_SUBGROUP_TABLE_ROWS = 0.02, 200

# Cross-classifications
MAX_CLASSES, MAX_NARROW_TABLE_CLASSES, MAX_SPECTRUM_AXES = 12, 20, 15
MIN_EFFECT_SIZE = 0.05  # of the first axis's inertia
MIN_POLYNOMIAL_VARIANCE = 0.7  # for an axis to be a curve of others
MIN_DIAGONAL_EXCESS = 0.02  # of all counts
