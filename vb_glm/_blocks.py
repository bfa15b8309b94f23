"""Splitting work into blocks, and running them on as many threads as BLAS may use."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
_LIMITING = Lock()


def column_blocks(shape: tuple[int, ...], n_values: int) -> list[slice]:
    """Runs of 64 to 1,024 columns that hold about `n_values`."""
    n_rows, n_columns = shape
    width = min(max(n_values // n_rows // 64, 1) * 64, 1024)
    return [slice(start, start + width) for start in range(0, n_columns, width)]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def map_on_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Take over BLAS's threads for a while, so that the work between the matrix products is shared too."""
    with _LIMITING:  # a call that overlaps another finds one thread, and leaves the limit alone
        n_threads = min((library["num_threads"] for library in _blas().info()), default=1)
        limit = _blas().limit(limits=1) if n_threads > 1 else None
    if limit is None:
        return [function(item) for item in items]
    with limit, ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, items))
