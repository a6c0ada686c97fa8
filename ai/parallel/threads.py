"""Keeping BLAS to one thread. A product's last bits depend on how many threads share it."""

import threading

from threadpoolctl import threadpool_limits

# For a process that has yet to load its BLAS. The last is the only way to limit Apple's Accelerate.
ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_this_thread = threading.local()


def use_one_blas_thread() -> None:
    """Call it in every thread that computes: with MKL or OpenMP, a limit holds for the caller alone."""
    if not getattr(_this_thread, "is_limited", False):
        threadpool_limits(1)
        _this_thread.is_limited = True
