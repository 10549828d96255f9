"""One pass over many runs: in this process, on every core, or on a Dask cluster, with a cache."""

from truerun.engine.mapping import Engine

__all__ = ["Engine"]
