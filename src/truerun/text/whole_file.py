"""Writing a file so that a reader, or a fault, never meets half of it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import get_ident
from typing import BinaryIO

from truerun.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str], *, private: bool = False) -> Iterator[BinaryIO]:
    """A draft that takes the place of `path` when the block ends well.

    Missing folders are made, a link stays a link, and permissions stay unless `private` keeps the file to its owner.
    """
    if Path(path).exists() and not Path(path).is_file():  # such as /dev/stdout, which must not be replaced
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".truerun-{os.getpid()}-{get_ident()}-{target.name[:40]}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(mode=0o600 if private else 0o666)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with draft.open("wb") as file:
            if target.exists() and not private:
                shutil.copymode(target, draft)
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: str | os.PathLike[str], content: bytes | str) -> None:
    """Replace a user's file; text is written as UTF-8."""
    try:
        with replacing(path) as file:
            file.write(content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise InputError(path, f"{error.strerror}.") from None
