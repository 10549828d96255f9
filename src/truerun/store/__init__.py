"""What a server keeps, on SQLite or PostgreSQL.

`Store` loads on first use, because recognising a file imports `run_format`, which must not need SQLAlchemy.
"""

from typing import TYPE_CHECKING

from truerun.lazy import on_first_use
from truerun.store.errors import ConflictError, NotFoundError, UnavailableError, needing_extra

if TYPE_CHECKING:
    from truerun.store.opening import Store

__all__ = ["ConflictError", "NotFoundError", "Store", "UnavailableError"]
__getattr__ = needing_extra()(on_first_use(__name__, {"Store": "opening"}))
