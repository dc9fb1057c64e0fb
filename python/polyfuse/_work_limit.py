"""How much work counting one design may take."""

from . import _core


def set_work_limit(factor: float) -> None:
    """Allows `factor` times the usual work of counting, as `--work-limit` does. It changes no count.

    It holds for all threads of the process until it is set again, and a sweep passes it on to Dask's workers.
    """
    _core.set_work_limit(factor)


def work_limit() -> float:
    """The factor that `set_work_limit` was given last, or 1."""
    return _core.work_limit()
