"""Packages whose names load on first use, for the sake of the gate hook, which starts for every tool call."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def on_first_use(package: str, homes: dict[str, str]) -> "Callable[[str], object]":
    """A package's `__getattr__`. `homes` gives each name's module, relative to the package."""

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return load
