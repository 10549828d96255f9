"""Errors whose message is meant for the user. The command line shows them with status 2."""


class TruerunError(Exception):
    """Bad usage or input. The message names the bad value and the remedy."""


class SettingError(TruerunError, ValueError):
    """A bad value in a settings struct. msgspec reports only a ValueError with its place in the file."""


class InputError(TruerunError):
    """A fault in a user's file, or at `place` in it ("line 3", "row 14")."""

    def __init__(self, path: object, cause: str, place: str | None = None) -> None:
        super().__init__(str(path), cause, place)
        self.path = str(path)
        self.cause = cause
        self.place = place

    def __str__(self) -> str:
        return f"{self.path}, {self.place}: {self.cause}" if self.place else f"{self.path}: {self.cause}"


class MissingExtraError(TruerunError):
    """A feature needs an optional dependency that is not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(feature, extra)

    def __str__(self) -> str:
        feature, extra = self.args
        return f'{feature} needs the "{extra}" extra. In the truerun checkout, run: pip install ".[{extra}]"'
