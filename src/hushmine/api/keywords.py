"""An estimator's keywords, taken from a job's declared settings."""

import inspect
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from hushmine.jobs.settings import JobSettings
from hushmine.settings import declared

Init = TypeVar("Init", bound=Callable[..., None])


def declared_keywords(job: type[JobSettings], without: Collection[str]) -> dict[str, Any]:
    """Each setting that is an option on the command line, with its default."""
    defaults = {one.name: one.default for one in declared(job) if one.option}
    defaults["min_cell"] = None  # It depends on where the job runs.
    return {name: default for name, default in defaults.items() if name not in without}


def with_declared_keywords(defaults: dict[str, Any]) -> Callable[[Init], Init]:
    """Spell out `**settings` in a signature, where scikit-learn and `help` look for parameters."""

    def decorate(init: Init) -> Init:
        signature = inspect.signature(init)
        *named, _ = signature.parameters.values()
        named += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            for name, default in defaults.items()
        ]
        init.__dict__["__signature__"] = signature.replace(parameters=named)
        return init

    return decorate


def keep(estimator: object, arguments: dict[str, Any]) -> None:
    """Store the `locals()` of such an `__init__` unchanged, as scikit-learn asks."""
    given = {name: value for name, value in arguments.items() if name not in ("self", "settings")}
    bound = inspect.signature(type(estimator)).bind(**given, **arguments["settings"])
    bound.apply_defaults()
    vars(estimator).update(bound.arguments)
