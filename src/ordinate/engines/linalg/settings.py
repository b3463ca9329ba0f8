"""The tuning constants of the linear algebra engine."""

# Eigensolvers. Tolerances on eigenvalues are relative.
TIE_TOLERANCE = 1e-9  # eigenvalues this close are equal
NEAR_TIE_TOLERANCE = 1e-6  # eigenvalues this close may have further copies
MAX_TIED_AXES = 64  # returned beyond those requested
MAX_GRAM_SIZE = 4000  # the largest order at which Q'Q is formed
MIN_RELATIVE_EIGENVALUE = 1e-5  # Q'Q squares the condition number; smaller ones need deflation
MIN_SINGULAR_VALUE = 1e-12  # in CA, and in PCA relative to the root of the total variance
LANCZOS_RESTART_SIZE = 60
LANCZOS_FIRST_CHECK = 6  # steps before the first test of convergence, which costs about a step
EIGENVECTOR_TOLERANCE = 1e-9  # the error allowed in a unit vector
MIN_DASK_BLOCK_SIZE = 8  # Lanczos vectors in each pass over a lazy table

# Products.
MAX_MATVEC_COUNT = 4  # up to this many vectors are multiplied one at a time
GRAM_CHUNK_CELLS = 2**20
MIN_RELATIVE_VARIANCE = 1e-3  # variance / mean square, below which a column is shifted first

# Regression.
ALIAS_TOLERANCE = 1e-7  # a predictor with a smaller relative residual norm is aliased

# DCA. The counts and the ratio are those of Hill and Gauch (1980).
DETRENDING_SEGMENTS = 26
RESCALING_ITERATIONS = 4
SEGMENTS_PER_SD = 5
RESCALING_SEGMENT_RANGE = (10, 45)
VARIANCE_SEGMENTS = 20
DOWNWEIGHT_RATIO = 5
LANCZOS_STEPS_PER_AXIS = 8  # for a strong axis; a weak one needs several times as many
MIN_GRAM_INERTIA = 1e-3  # below this, centring Q'Q cancels too many digits
MIN_DETRENDED_EIGENVALUE = 1e-10  # relative to the total inertia
