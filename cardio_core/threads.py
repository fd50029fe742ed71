"""The limit on the threads of compiled libraries."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import ThreadpoolController

from cardio_core.warm_up import import_all


@contextmanager
def one_thread_each() -> Iterator[ThreadpoolController]:
    """One thread for each fit gives the same sums, and so the same numbers, at any number of workers.

    A penalty that is still moving needs no exact fit. Those warnings are hidden here, around all the threads, since
    a filter cannot be set safely within one.
    """
    import_all("sklearn", "xgboost")  # a limit holds only for libraries that are already loaded
    libraries = ThreadpoolController()
    with libraries.limit(limits=1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"sklearn\.(linear_model|utils\.optimize|svm)")
        yield libraries
