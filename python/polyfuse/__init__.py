"""Exact occupancy, reuse, traffic, energy and latency of fused accelerator workloads, and their kernels.

A design is any number of paths, YAML texts and dicts:

>>> import polyfuse
>>> arch, mlp = polyfuse.CONFIGS / "arch/teaching.yaml", polyfuse.CONFIGS / "examples/fused_mlp.yaml"
>>> polyfuse.evaluate(arch, mlp, settings={"FUSED": False}).fits
True
"""

from pathlib import Path

from . import _core
from ._commands import describe, emit, evaluate, verify
from ._errors import DesignWarning, DoesNotFitError, Error, InputError, InternalError
from ._explain import Explanation, Suggestion, explain
from ._reports import Description, Kernels, Report, SearchReport, Verification
from ._search import SearchInterrupted, search
from ._sweep import sweep
from ._work_limit import set_work_limit, work_limit

__version__: str = _core.VERSION

CONFIGS: Path = Path(__file__).parent / "configs"
"""The folder of the architectures and examples that come with polyfuse."""

__all__ = [
    "CONFIGS",
    "Description",
    "DesignWarning",
    "DoesNotFitError",
    "Error",
    "Explanation",
    "InputError",
    "InternalError",
    "Kernels",
    "Report",
    "SearchInterrupted",
    "SearchReport",
    "Suggestion",
    "Verification",
    "describe",
    "emit",
    "evaluate",
    "explain",
    "search",
    "set_work_limit",
    "sweep",
    "verify",
    "work_limit",
]
