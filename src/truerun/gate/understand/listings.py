"""What `find`, `fd` and `grep -l` hand to a command that changes files."""

from __future__ import annotations

from truerun.gate.understand.options import has, split

TYPE_CHECKING = False
if TYPE_CHECKING:
    from truerun.actions.shell import Command

_FILTERS = frozenset("awk cut egrep grep head rg sed sort tail tee tr uniq".split())
_NARROWING = frozenset(
    "-name -iname -path -ipath -wholename -regex -iregex -empty -size -mtime -mmin -atime -amin -ctime -cmin -newer"
    " -newermt -user -group -nouser -perm -inum -links -lname -samefile -xtype -prune l".split()
)
_FD_NARROWING = ("-e", "--extension", "-S", "--size", "--changed-within", "--changed-before", "-o", "--owner")
_FD_VALUED = (*_FD_NARROWING, "-t", "--type", "-E", "--exclude", "-d", "--max-depth", "--min-depth", "-j")
_FD_FOLDERS = ("--search-path", "--base-directory")


class Listing:
    def __init__(self, roots: list[str], names: list[str], *, is_narrowed: bool) -> None:
        self.roots = roots or ["."]
        self.names = names
        """Globs, of which each listed name matches one. Empty if any name may be listed."""
        self.is_narrowed = is_narrowed
        """Whether it lists only some of what is under the roots."""


def listing_of(command: Command | None) -> Listing | None:
    """What `command` lists, or passes on from a listing that is piped into it."""
    is_filtered = False
    while command:
        if listing := _own_listing(command):
            listing.is_narrowed |= is_filtered
            return listing
        command, is_filtered = command.fed_by if command.program in _FILTERS else None, True
    return None


def _own_listing(command: Command) -> Listing | None:
    program, words = command.program, command.words[1:]
    if program == "find":
        return _of_find([word for word in words if word not in ("-H", "-L", "-P", "-E")])
    if program in ("fd", "fdfind"):
        return _of_fd(words)
    operands, options = split(words)
    if program in ("grep", "egrep", "rg") and has(options, "lL", "--files-with-matches", "--files-without-match"):
        return Listing([name for name in operands[1:] if name.startswith(("/", "~", ".."))], [], is_narrowed=True)
    return None


def _of_find(words: list[str]) -> Listing:
    end = next((at for at, word in enumerate(words) if word.startswith(("-", "(", "!"))), len(words))
    tests = words[end:]
    named = [at for at, word in enumerate(tests[:-1]) if word in ("-name", "-iname")]
    names = [tests[at + 1] for at in named]
    is_negated = any(word in ("!", "-not") and tests[at + 1 : at + 2] != ["-path"] for at, word in enumerate(tests))
    is_narrowed = bool(_NARROWING & set(tests)) and names != ["*"]
    return Listing(words[:end], [] if is_negated else names, is_narrowed=is_narrowed)


def _of_fd(words: list[str]) -> Listing:
    end = next((at for at, word in enumerate(words) if word in ("-x", "-X", "--exec", "--exec-batch")), len(words))
    operands, options = split(words[:end], (*_FD_VALUED, *_FD_FOLDERS))
    pattern = "".join(operands[:1]).replace("\\", "").strip("^$")
    names = [f"*.{ending}" for flag in ("-e", "--extension") for ending in options.get(flag, ())]
    names = names or ([pattern] if pattern.strip(".*") else [])
    roots = operands[1:] + [folder for flag in _FD_FOLDERS for folder in options.get(flag, ())]
    is_narrowed = bool(names or options.keys() & _FD_NARROWING or {"e", "empty"} & set(words))
    return Listing(roots, names, is_narrowed=is_narrowed)
