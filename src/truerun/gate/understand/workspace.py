"""The files around a call: those on disk, and those that the agent has just written."""

# ruff: noqa: PTH111, PTH116, PTH123 (a hook cannot afford pathlib)
from __future__ import annotations

import os
import posixpath
import stat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from truerun.gate.action import Action
    from truerun.gate.prices.own import Prices
    from truerun.gate.understand.fields import Fields

LARGEST_FILE = 30_000_000


class Workspace:
    def __init__(self, cwd: str, *, home: str | None = None, policy_file: str | None = None, disk: bool = True) -> None:
        self.cwd = cwd
        self.folder = cwd
        """Where the command that is being read runs."""
        self.home = home
        self.policy_file = policy_file
        self.own_paths = tuple(filter(None, (policy_file, home)))
        """The gate's own files and folders."""
        self.disk = disk
        self.written: dict[str, str | None] = {}
        """By path; None where the text is unknown, which hides whatever is on disk."""
        self.launch_templates: dict[str, Fields] = {}
        self.consulted = False
        """Whether the reading looked for a file or a template, and so may differ elsewhere."""
        self._prices: Prices | None = None

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, os.path.expanduser(name.replace("\0", ""))))

    def status(self, name: str) -> os.stat_result | None:
        try:
            return os.stat(self.path(name)) if self.disk else None
        except (OSError, ValueError):
            return None

    def text(self, name: str, action: Action | None = None, *, most: int = LARGEST_FILE) -> str | None:
        """A regular file's text, if it can be had. With `action`, an approval is bound to it."""
        self.consulted = True
        path = self.path(name)
        text = self.written[path] if path in self.written else self._read(path, most)
        if action and text is not None:
            action.files[path] = text
        return text

    @property
    def prices(self) -> Prices:
        if self._prices is None:
            from truerun.gate.prices import own

            self._prices = own.load(self.home)[0] if self.home else {}
        return self._prices

    def _read(self, path: str, most: int) -> str | None:
        status = self.status(path)
        if not status or not stat.S_ISREG(status.st_mode) or status.st_size > most:
            return None
        from json import detect_encoding

        try:
            with open(path, "rb") as file:
                data = file.read(most)
        except OSError:
            return None
        return data.decode(detect_encoding(data), errors="replace")
