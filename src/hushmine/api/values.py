"""Values on their way into and out of Python calls."""

from types import ModuleType
from typing import Any

import numpy as np

from hushmine.errors import missing_extra


def plain(value: Any) -> Any:
    """Parameter grids hand out NumPy's numbers, but a job is stored and sent with Python's."""
    return value.item() if isinstance(value, np.generic) else value


def import_pandas() -> ModuleType:
    try:
        import pandas
    except ImportError:
        raise missing_extra("to_pandas()", "all") from None
    module: ModuleType = pandas
    return module
