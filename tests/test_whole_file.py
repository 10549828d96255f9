import os
import stat
from pathlib import Path

import pytest

from truerun import InputError
from truerun.text.whole_file import replacing, write_whole


def test_a_fault_leaves_the_old_file_and_no_draft():
    write_whole("new/notes.txt", "old")
    with pytest.raises(ZeroDivisionError), replacing("new/notes.txt") as file:
        file.write(b"half")
        file.write(1 / 0)
    assert [(each.name, each.read_text()) for each in Path("new").iterdir()] == [("notes.txt", "old")]


def test_a_link_and_its_permissions_stay():
    Path("real").touch(mode=0o640)
    Path("link").symlink_to("real")
    write_whole("link", "é")
    assert Path("link").is_symlink()
    assert (Path("real").read_bytes(), stat.S_IMODE(Path("real").stat().st_mode)) == ("é".encode(), 0o640)


def test_a_private_file_is_its_owners_even_where_the_old_one_was_not():
    Path("export").touch(mode=0o644)
    with replacing("export", private=True) as file:
        file.write(b"secret")
    assert stat.S_IMODE(Path("export").stat().st_mode) == 0o600


def test_a_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_whole("pipe", "through")
    assert (os.read(reader, 99), Path("pipe").is_fifo()) == (b"through", True)
    os.close(reader)


@pytest.mark.parametrize("target", ["folder", "file/below"])
def test_the_error_names_the_users_path(target):
    Path("folder").mkdir()
    Path("file").touch()
    with pytest.raises(InputError, match=f"^{target}: "):
        write_whole(target, "text")
