"""XGBoost's classes that own native memory, made safe to outlive the `xgboost` module.

Their destructors call the library through a module global, which the interpreter sets to None at
exit. Any object that is still referenced then, such as by a cached model or a stored traceback,
would print a traceback. These subclasses leave their memory to the operating system instead.
"""

import sys
from collections.abc import Callable

import xgboost


class _FinalizationGuard:
    # Bound as a default argument, because this module's globals may have been cleared too.
    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_finalizing():
            super().__del__()  # type: ignore[misc]


class DMatrix(_FinalizationGuard, xgboost.DMatrix):
    pass


class QuantileDMatrix(_FinalizationGuard, xgboost.QuantileDMatrix):
    pass


class Booster(_FinalizationGuard, xgboost.Booster):
    pass


def load_booster(serialised_model: bytearray) -> xgboost.Booster:
    """Return a single-threaded booster from the result of `Booster.save_raw`."""
    return Booster({"nthread": 1}, model_file=serialised_model)
