"""Small fits are faster on one thread."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, cast

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller sees it)
from threadpoolctl import ThreadpoolController, threadpool_limits

CELLS_FOR_ONE_THREAD = 100_000


def one_blas_thread() -> AbstractContextManager[Any]:
    return cast(AbstractContextManager[Any], _controller().limit(limits=1, user_api="blas"))


def threads_for(model: Any, features: Any) -> AbstractContextManager[Any]:
    """Boosting's threads meet at every split: on a small table, that only stalls a busy machine."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    boosted = isinstance(getattr(model, "estimator", model), HistGradientBoostingClassifier)
    if boosted and np.prod(np.shape(features)) <= CELLS_FOR_ONE_THREAD:
        # The cached controller may be older than scikit-learn's OpenMP.
        return cast(AbstractContextManager[Any], threadpool_limits(1, user_api="openmp"))
    return nullcontext()


@cache
def _controller() -> Any:
    return ThreadpoolController()
