"""Sharing work among threads. NumPy and our kernels release the GIL, and BLAS's own threads gain less."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")
MOST_THREADS = 4
"""Each holds one subject's regressors and a block of their epochs."""

_libraries = cache(ThreadpoolController)


class unlocked_property(cached_property[Result]):
    """In Python 3.11, a `cached_property` of one subject would wait for that of any other."""

    lock = property(lambda self: nullcontext(), lambda self, _: None)


def one_blas_thread() -> AbstractContextManager[Any]:
    """For many small products: on a busy machine, BLAS's threads spend most of their time waiting."""
    return _libraries().limit(limits=1, user_api="blas")


def map_subjects(function: Callable[[Item], Result], items: Collection[Item], step: str = "") -> list[Result]:
    """`map_in_threads` on as many as numba may use, each of which runs its kernels on one."""
    import numba  # which preprocessing need not wait for

    def alone(item: Item) -> Result:
        numba.set_num_threads(1)
        return function(item)

    n_threads = min(numba.get_num_threads(), MOST_THREADS, len(items))
    return map_in_threads(alone if n_threads > 1 else function, items, step, n_threads)


def map_in_threads(
    function: Callable[[Item], Result], items: Collection[Item], step: str, n_threads: int
) -> list[Result]:
    """`function` of each item, in order. A `step` that takes long gets a progress bar of that name."""

    def gather(results: Iterator[Result]) -> list[Result]:
        return list(tqdm(results, step, len(items), delay=2, leave=False) if step else results)

    if n_threads <= 1:
        return gather(map(function, items))
    with one_blas_thread(), ThreadPoolExecutor(n_threads) as pool:
        return gather(pool.map(function, items))
