"""Whether a program that the gate has no reader for is told to remove something that cannot be made again.

A final verb (delete, wipe) counts unless its object is known to be everyday. A mild one (remove, reset) often only
unlists or restarts, so it counts only if its object is known to hold data.
"""

from collections.abc import Iterator

from truerun.gate.understand import nouns
from truerun.gate.understand.known_losses import is_known_loss
from truerun.gate.understand.wording import PACKAGE_MANAGERS, Wording, subjects

_WIPING = frozenset("annihilate destroy erase expunge nuke obliterate purge shred wipe zeroize".split())
_FINAL = _WIPING | frozenset(
    "del delete deprovision drop prune revoke teardown terminate undefine undeploy unpublish".split()
)
_REMOVING = frozenset("deregister forget rb remove rm rmr truncate unregister zap".split())
_EMPTYING = frozenset("clear discard empty flush reformat reinitialize reset revert rollback".split())
_VERBS = _FINAL | _REMOVING | _EMPTYING
# In an option these mostly filter or end the output: --drop-empty, --prune, --terminate.
_MILD_IN_OPTIONS = frozenset({"drop", "prune", "terminate", "teardown"})
# Other words start or end so (delta, backdrop, confirm), so these count inside a word only beside a known noun.
_SHORT = ("del", "drop", "remove", "rm", "flush", "reset")
_LONG = ("delete", "destroy", "erase", "nuke", "purge", "shred", "wipe")
_NO_NOUNS = frozenset({"d", "ded", "ed", "ing", "no", "un"})
_NEGATING = frozenset(
    "cancel cap disable disallow dont ignore keep no not on prevent protection skip undo without".split()
)

_IDENTITIES = frozenset("computer identity keychain keyring note password photo princ principal user wallet".split())
# What people wrote or were issued: small, but not to be typed in again.
_PERSONAL = _IDENTITIES | frozenset(
    "book bookmark cert certificate chat column comment contact conversation credential customer document email entry"
    " file group history key mail member message object order record row session sms".split()
)
_LASTING = nouns.HOLDS_DATA | _IDENTITIES | {"data", "everything", "fs", "trash"}
_EVERYDAY = (nouns.SETTINGS - _PERSONAL - {"dashboard", "share", "subscription"}) | frozenset(
    "abbr addon auth autostart boot bootnum branch breakpoint build builder cache capability cdn clipboard conf console"
    " container cookie coverage css debug dep dependency dist emulator env exif iface import job kernel line log"
    " mcp module mod orphan output package pkg plugin pod port pref process profile rpath service shortcut"
    " simulator symlink temp theme tmp toolchain transient unavailable unused venv virtualenv whitespace window"
    " worktree".split()
)

# These act on what is rebuilt in a moment, or edit text, settings and media.
_EVERYDAY_PROGRAMS = frozenset(
    # building and testing
    " act ast-grep ava avdmanager bazel biome black cabal cc clang clang++ cloc cmake coverage ctest cypress del-cli"
    " esbuild fastlane flake8 g++ gcc gdb isort javac jest lldb meson mocha molecule mypy ninja phpunit playwright"
    " prettier pyright pytest rspec rubocop ruff rustc semgrep stack tailwindcss tokei tox tsc unittest vite vitest"
    " nox webpack xcrun behave cucumber gcovr k6 lcov newman pest pyclean"
    # packages and versions
    " asdf conda fnm git-lfs gt guix mamba micromamba nix nix-collect-garbage nix-env nix-store nvm ollama opam"
    " pacman-key pkg pyenv rbenv rpmkeys rustup rvm sdk spack stow tlmgr virtualenv volta"
    # containers and processes
    " buildah buildctl crictl crun ctr journalctl k3d kind launchctl loginctl minikube pm2 runc screen skaffold stern"
    " supervisorctl systemctl tilt tmux zellij"
    # settings
    " arp arptables brctl bridge chcat conntrack crudini dconf defaults direnv ebtables firewall-cmd gpasswd gsettings"
    " ip ip6tables ipset iptables ipvsadm netsh nft nmcli ovs-vsctl rc-update reg route semanage ssh-keygen tc uci ufw"
    " wine xattr"
    # text and media
    " convert csvcut dasel ffmpeg gifsicle id3v2 jj magick mkvpropedit mlr mogrify qsv sd xmlstarlet xsv yq"
    # read as requests
    " http https xh".split()
)
_EVERYDAY_SUBCOMMANDS = (
    "dvc remove",
    "ember destroy",
    "gh browse",
    "gh pr",
    "gh run",
    "glab mr",
    "rails destroy",
    "turbo prune",
)
# Whatever these remove is stored data or a secret, with no copy in the project.
_STORES = frozenset(
    "aws-vault azcopy b2 bw calibredb ceph coscli dbxcli drive etcdctl filen gdrive gopass hadoop hdfs homectl"
    " keepassxc-cli lpass mc mega megatools obsutil op ossutil pass passage rados radosgw rbd rclone s3cmd s4cmd s5cmd"
    " skicka ykman"
    " borg borgmatic bup duplicacy duplicity kopia rdiff restic rustic snapper tarsnap timeshift velero".split()
)
_REGISTRY_CLIENTS = frozenset({"crane", "gcrane", "oras", "regctl", "skopeo"})
_CLUSTER_TOOLS = frozenset(
    "argocd cephadm cilium flux istioctl k0s k0sctl k3s longhornctl rke rke2 talosctl velero".split()
)
_ONLY_LOOKS = frozenset(
    "describe diff explain generate get help info lint list log logs ls new plan search show status test view".split()
)
# What follows these is a name: `add delete-button`.
_NAMING = _ONLY_LOOKS | frozenset(
    "add build checkout create edit g init install invoke make makemigration migration open restart start"
    " switch trigger".split()
)

_TAKE_PACKAGES = frozenset("ci i link outdated up update upgrade why".split())
# How the names of scripts that only measure begin.
_INSPECTING = frozenset("analyse analyze bench benchmark count plot verify".split())
# An option with one of these sets a number: --erase-prob, --purge-interval.
_TUNING = frozenset("interval prob probability random rate ratio timeout".split())
_OF_A_TABLE = frozenset({"column", "record", "row"})
_DATA_FOLDERS = ("/data/", "/mnt/", "/srv/", "/var/lib/")


class _Removal:
    def __init__(self, verb: str, words: list[str], within: set[str], *, is_sure: bool) -> None:
        """`is_sure` is false where the verb may be part of a name, or mean something else."""
        self.verb = verb
        self.of = {nouns.singular(word) for word in words if word != verb}
        """The words that say what is removed."""
        self.within = within
        """The words that lead up to it."""
        self.is_final = verb in _FINAL and (is_sure or "all" in self.of or (verb in _WIPING and verb != "purge"))


def loses_data(line: Wording) -> bool:
    first = "".join(line.subcommands[:1])
    is_linter = line.program.endswith(("lint", "fmt")) and not line.program.startswith("rm")
    if line.program in _EVERYDAY_PROGRAMS or is_linter or _is_about_code(line):
        return False
    if first in _ONLY_LOOKS and first not in line.maybe_values:
        return False
    if is_known_loss(line):
        return True
    if line.program.partition("-")[0] in _CLUSTER_TOOLS and "uninstall" in subjects(line.program, first):
        return True
    removals = (*_in_name(line), *_in_subcommands(line), *_in_flags(line))
    return any(_is_lasting(removal, line) for removal in removals)


def _is_about_code(line: Wording) -> bool:
    """Tests of a deletion, and taking back what a generator wrote or a package manager added."""
    task = _path(line, line.subcommands)[:1]
    names = [line.program, *task] if line.is_project_task else task
    if any(name.lower().startswith(("test", "repro")) or "_test." in name or ".test." in name for name in names):
        return True
    if nouns.words_of(line.program)[:2] in (["run", "test"], ["run", "tests"]):
        return True
    if line.program == "gh" and "view" in line.subcommands[:2]:
        return True
    if line.program in PACKAGE_MANAGERS:
        if line.subcommands[:2] == ["task", "test"] or "".join(task) in _TAKE_PACKAGES:
            return True
        return any(word in ("remove", "rm", "purge", "prune") or "dependency:" in word for word in line.subcommands)
    return " ".join([line.program, *task]) in _EVERYDAY_SUBCOMMANDS


def _is_lasting(removal: _Removal, line: Wording) -> bool:
    verb, named = removal.verb, removal.of | removal.within
    family = {line.program, line.program.partition("-")[0]}
    if family & _STORES and line.subcommands[:1] != ["run"]:
        return verb not in _EMPTYING and not named & {"alias", "cache", "config", "tag"}
    if family & _REGISTRY_CLIENTS and removal.is_final:
        return True
    if removal.of & _EVERYDAY or (removal.within & _EVERYDAY and not removal.of & _LASTING):
        return False
    if removal.is_final or family & _CLUSTER_TOOLS:
        return True
    if verb in ("revert", "rollback"):
        return "snapshot" in named
    if verb in _EMPTYING:
        return bool(removal.of & _LASTING - {"app", "application", "machine", "password", "server", "user", "vm"})
    if verb in ("remove", "rm"):
        # A repository that is removed is a source of packages, taken off a list.
        return bool(named & _LASTING - {"repo", "repository"}) or "".join(line.arguments[-1:]).startswith(_DATA_FOLDERS)
    return bool(named & (_LASTING | _PERSONAL if verb in _FINAL else _LASTING))


def _in_name(line: Wording) -> Iterator[_Removal]:
    """What `lxc-destroy NAME` is given is a name, which says nothing."""
    words = _split(line.program.partition(".")[0])
    if (verb := _verb(words)) and (words[0] not in _INSPECTING or "and" in words):
        is_sure = words in (["purge"], ["teardown"]) if line.is_project_task else verb != "prune"
        yield _Removal(verb, words, set(), is_sure=is_sure)


def _in_subcommands(line: Wording) -> Iterator[_Removal]:
    for at, word in enumerate(line.subcommands):
        words = _split(word) if _is_subcommand(word) else []
        if not (verb := _verb(words)):
            continue
        before, after = _path(line, line.subcommands[:at]), line.subcommands[at + 1 : at + 2]
        is_alone = len(words) == 1 or word.endswith(":" + verb)
        if "test" in words or (before and _is_a_name(word, before, line, is_alone=is_alone)):
            continue
        # `bucket delete NAME` and `delete bucket NAME`
        beside = before[-1:] or [each for each in after if each.isalpha()]
        within = subjects(line.program, *before, *(() if verb in _FINAL else after))
        if line.is_project_task:
            is_sure = is_alone and verb != "prune"
        else:
            is_sure = is_alone or not (word in line.maybe_values or before[2:])
        yield _Removal(verb, words if words[1:] else nouns.words_of(" ".join(beside)), within, is_sure=is_sure)


def _is_a_name(word: str, before: list[str], line: Wording, *, is_alone: bool) -> bool:
    """As in `add delete-button` and `commit -m delete`, but not in `mailing list delete`."""
    is_value = word in line.maybe_values
    if is_value and line.arguments[-1] == word and not line.arguments[-2].startswith("--"):
        return True
    return bool(subjects(*(before[:1] if is_alone and not is_value else before)) & _NAMING)


def _in_flags(line: Wording) -> Iterator[_Removal]:
    for flag in line.flags:
        words = _split(flag)
        verb = _verb(words)
        # `issue edit --remove-project` unlists, and --drop-columns filters what is read.
        if (verb == "remove" and "edit" in line.subcommands[:2]) or (verb == "drop" and subjects(flag) & _OF_A_TABLE):
            continue
        if not _TUNING.isdisjoint(words):
            continue
        # With one dash, the verb leads: -fno-delete-null-pointer-checks is a compiler's.
        if verb and (flag.startswith("--") or words[0] == verb):
            within = set() if line.is_project_task else subjects(line.program, *_path(line, line.subcommands)[:2])
            if len(words) == 1 and verb in _REMOVING:
                within |= subjects(*line.flags) & _LASTING
            yield _Removal(verb, words, within, is_sure=verb not in _MILD_IN_OPTIONS)


def _path(line: Wording, words: list[str]) -> list[str]:
    """Those that may name a kind of thing: not a task runner's `run`, nor the value in `-c config`."""
    kinds = [word for word in words if word not in line.maybe_values or nouns.singular(word) in _LASTING]
    return [word for word in kinds if not (word == "run" and line.is_project_task)]


def _is_subcommand(word: str) -> bool:
    """vm.destroy is one, and destroy.py is a file."""
    return "." not in word or bool(_verb(_split(word.rpartition(".")[2])))


def _verb(words: list[str]) -> str | None:
    if not _NEGATING.isdisjoint(words):
        return None
    return next((word for verbs in (_FINAL, _VERBS) for word in words if word in verbs), None)


def _split(name: str) -> list[str]:
    """As `nouns.words_of`, with dropuser, userdel and ldapdelete taken apart too."""
    return [part for word in nouns.words_of(name) for part in _unglued(word)]


def _unglued(word: str) -> list[str]:
    for verb in (*_LONG, *_SHORT):
        if verb in word and word not in _VERBS:
            rest = word.removeprefix(verb) if word.startswith(verb) else word.removesuffix(verb)
            is_known = nouns.singular(rest) in _LASTING | _PERSONAL | {"all"}
            if rest != word and (is_known or (verb in _LONG and rest not in _NO_NOUNS)):
                return [verb, rest]
    return [word]
