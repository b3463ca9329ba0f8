"""Parallel workers would otherwise each start a BLAS thread for every core, and spin."""

import os

os.environ.setdefault("OMP_NUM_THREADS", "1")
