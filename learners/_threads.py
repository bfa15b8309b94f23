"""Threads for kernels that release the GIL, which compile much faster than numba's `parallel=True`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba


def share_out(work: Callable[[slice], None], n_items: int, *, min_share: int = 1) -> None:
    """Call `work` on interleaved slices of `n_items` items, one for each of numba's threads."""
    n_threads = min(numba.get_num_threads(), n_items // min_share)
    if n_threads <= 1:
        work(slice(None))
        return
    with ThreadPoolExecutor(n_threads) as pool:
        list(pool.map(work, [slice(first, None, n_threads) for first in range(n_threads)]))
