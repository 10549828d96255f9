"""Reaching the server's store from a command."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from truerun.store import Store


def open_store(*, create: bool = False) -> "Store":
    """It closes when the command ends. Call this before other imports, so that a missing extra is named.

    Only a command that can begin a store should `create` one: in the wrong folder, any other would report on nothing.
    """
    from truerun.store import Store

    store = Store(create=create)
    click.get_current_context().call_on_close(store.close)
    return store
