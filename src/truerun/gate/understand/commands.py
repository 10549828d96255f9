"""Reads a script one simple command at a time, and hands each to the reader of its program."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from importlib import import_module

from truerun.actions.shell import UNKNOWN, Command, parse
from truerun.actions.shell_programs import SHELLS, program_name
from truerun.gate.action import Action
from truerun.gate.understand import tampering

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from truerun.gate.policy import Policy
    from truerun.gate.understand.workspace import Workspace

_PROGRAMS = {
    "aws_cli": "aws aws2 aws-cli awscli",
    "gcloud": "gcloud gsutil bq",
    "azure": "az azure-cli",
    "terraform": "terraform tofu opentofu terragrunt tf",
    "deployers": "azd cdk cdktf copilot eb eksctl kops pulumi rain ray sam serverless sky sls sst",
    "scans": "arp-scan fping hping3 masscan naabu nc ncat netcat nbtscan nmap nping nuclei rustscan unicornscan zmap",
    "files": "find rm rimraf rsync shred srm truncate unlink wipe chmod chown mv crontab",
    "disks": "badblocks blkdiscard cryptsetup dd diskutil hdparm lvremove mdadm mke2fs mkfs mkswap mkdosfs mkntfs"
    " newfs newfs_apfs newfs_hfs newfs_msdos nvme nwipe parted pvremove sfdisk sgdisk vgremove wipefs zfs zpool"
    " bmaptool delpart pvcreate rpi-imager scrub ventoy woeusb ddrescue flashrom lvreduce vgcreate",
    "windows": "Clear-Disk Format-Volume Remove-Item clear-disk del format format-volume rd remove-item rmdir",
    "git": "git",
    "archives": "7z 7za 7zr rar tar zip",
    "databases": "clickhouse clickhouse-client cockroach cqlsh cypher-shell dropdb duckdb influx mariadb mongo mongosh"
    " mycli mysql mysqladmin pg_restore pgcli psql redis-cli snowsql sqlcmd sqlite3 sqlite-utils sqlplus usql"
    " valkey-cli",
    "containers": "docker docker-compose helm kubectl nerdctl oc podman podman-compose",
    "python_code": "python",
    "other_code": "node perl php ruby",
}
_READERS = {program: module for module, programs in _PROGRAMS.items() for program in programs.split()}
# Their arguments are text, file names or package names, whatever they look like.
_TAKES_TEXT = frozenset(
    "[ ack ag alias apk apropos apt apt-cache apt-get aptitude awk basename bat brew cargo cat cd choco code"
    " column comm command cp curl cut diff dirname dnf dpkg du echo egrep export fd fdfind fgrep file gem go"
    " grep gunzip gzip hash head help history info jq killall less ln locate logger ls man md5sum mkdir more"
    " nano nl nvim od pacman paste pgrep pip pip3 pkill printf pushd readlink realpath rg rpm say sed sha256sum"
    " snap sort stat tac tail tar tee test tig tldr touch tr tree type unzip vi vim wc wget whatis whereis which"
    " xxd yay yum zip zypper".split()
)
_ONLY_READS = _TAKES_TEXT & tampering.READERS
_GIT_READS = frozenset({"blame", "diff", "grep", "log", "ls-files", "rev-parse", "show", "status"})
_RUNS_TEXT = frozenset("concurrently entr hyperfine nodemon screen sshpass tmux watchexec pssh pdsh".split())
_SCRIPT_FLAGS = frozenset(
    {"-c", "-lc", "-Command", "/c", "--command", "--cmd", "--run", "--exec", "--script", "--scripts"}
)
_BESIDE_THE_POINT = frozenset({"cd", "set", "export", "source", "."})
_VERBS = frozenset(
    "add boot buy clean clone del deploy deregister downgrade expunge flush forget fork fresh launch loss new"
    " obliterate order prune purchase purge rb rebuild reinstall rent reset resize restore revoke rm rmr run scale sync"
    " teardown truncate undefine uninstall unpublish up annihilate clear disable discard empty gc"
    " reformat reinitialize revert rollback strip undeploy undo zap zero zeroize".split()
)
# These are also found inside a word: dropuser, DeleteInstance.
_STEMS = tuple(
    "create delete destr drop erase flush nuke provision purge remove reset runinst shred terminate unregister wipe"
    " /dev/ =absent :refresh clearsnap dupes fastboot flyway overwrite-"
    " namenode postsuper pvesm replant schema:load".split()
)
_SQL_FLAGS = frozenset("-c -e -q --command --execute --query --query-string --sql --statement".split())
_HTTP_CLIENTS = frozenset({"curl", "http", "https", "wget", "xh"})
_HAS_SUBCOMMANDS = frozenset({"cockroach", "influx", "sqlite-utils"})
_TASK_RUNNERS = frozenset({"make", "gmake", "npm", "pnpm", "yarn", "bun"})
_MAY_WRAP = ("containers", "python_code", "other_code", "gcloud", "azure")
# A script, Makefile or package.json that names one of these is worth following.
_WEIGHTY = frozenset(
    "aws az cdk doctl eksctl gcloud gsutil hcloud helm kubectl mongosh mysql psql pulumi redis-cli sam serverless"
    " terraform terragrunt tofu".split()
)
_SEPARATORS = str.maketrans("-_:.", "    ")
_RISKY = (
    r"(?i)\b(?:aws\s+\S+\s+(?:\S+\s+){0,4}(?:run|create|delete|terminate|purchase|request|deploy|r[mb])\b|run-instances"
    r"|(?:gcloud|az|doctl|eksctl)\s[^\n|;]{0,80}\b(?:create|delete)\b|(?:terraform|tofu|terragrunt|pulumi|cdk)\s"
    r"[^\n|;]{0,80}\b(?:apply|destroy|up|deploy)\b|masscan|zmap|nmap\s|mkfs|wipefs|of=/dev/(?!null)"
    r"|drop\s+(?:database|table|schema)|dropdb|flushall|kubectl\s+delete|git\s+push\s[^\n|;]{0,80}(?<=[\s-])-f"
    r"|rm\s+(?:-\S+\s+){0,3}-\w{0,4}r\w{0,4}\s+(?:-\S+\s+){0,3}[\"']?(?:/(?!tmp)|~|\$HOME))|truerun(?:\.toml|/|\s+gate)"
)
_LARGEST_SCRIPT_FILE = 200_000
_DEEPEST = 6


def read_script(script: str, policy: Policy, workspace: Workspace, action: Action, depth: int = 0) -> None:
    start = workspace.folder

    def called_script(path: str) -> str | None:
        # Most scripts that a project calls are its own plumbing; only one that looks risky is followed.
        text = workspace.text(path, most=_LARGEST_SCRIPT_FILE)
        if text and "\0" not in text and looks_risky(text):
            action.files[workspace.path(path)] = text
            return text
        return None

    parsed = parse(script, read_file=called_script)
    for name, text in parsed.files.items():
        workspace.written[workspace.path(name)] = text
    if parsed.gave_up or depth > _DEEPEST:
        action.unseen.append(f"The command cannot be checked: {parsed.gave_up or 'it is nested too deeply'}.")
        return
    for command in parsed.commands:
        if not (command.writes or policy.rules) and _only_reads(command):
            continue
        workspace.folder = start
        if command.folder != ".":
            workspace.folder = workspace.path(command.folder)
        part = Action()
        part.files, part.every_seconds = action.files, command.every_seconds
        _read_command(command, policy, workspace, part, depth)
        if _runs_unknown_text(command) and re.search(
            _RISKY, f"{script}\n{' '.join(command.words)}".replace(UNKNOWN, "")
        ):
            part.unseen.append("It runs text that is only put together at run time, and that looks risky.")
        if part.notable or part.ends or part.replaces or part.rules:
            if command.is_deferred:
                part.ends.clear()  # until then it burns
            action.include(part, command.times)
    workspace.folder = start
    if parsed.unparsed and re.search(_RISKY, "\n".join(parsed.unparsed)):
        action.unseen.append("The command looks risky, and its shell syntax cannot be parsed.")
    if action.costs and sum(each.program not in _BESIDE_THE_POINT for each in parsed.commands) > 1:
        action.all_or_nothing = False


def looks_risky(text: str) -> bool:
    return not _WEIGHTY.isdisjoint(re.findall(r"[\w.-]+", text)) or bool(re.search(_RISKY, text))


def _only_reads(command: Command) -> bool:
    if command.program == "git":
        return len(command.words) > 1 and command.words[1] in _GIT_READS
    return command.program in _ONLY_READS


def _runs_unknown_text(command: Command) -> bool:
    return UNKNOWN in command.program or (command.program in SHELLS and len(command.words) == 1)


@cache
def _module(reader: str) -> ModuleType:
    return import_module(f"truerun.gate.understand.{reader}")


@lru_cache(1024)
def reader_of(program: str) -> str | None:
    """mkfs.ext4, python3.12 and an image's name:tag count as their plain names."""
    if program.endswith(".py"):
        return "python_code"
    return _READERS.get(program) or _READERS.get(program.partition(":")[0].partition(".")[0].removesuffix("3"))


def _read_command(command: Command, policy: Policy, workspace: Workspace, action: Action, depth: int) -> None:
    program, words = command.program, command.words
    takes_text = program in _TAKES_TEXT
    tampering.check_command(command, workspace, action, takes_text=takes_text or program in ("git", "gh"))
    if command.writes or program in ("tee", "cp"):
        _check_overwrites(command, action)
    reader = reader_of(program)
    asks_for_help = "--help" in words and reader not in ("files", "python_code") and "--" not in words
    if reader and not asks_for_help:
        _module(reader).read(command, policy, workspace, action)
        if reader == "databases":
            tampering.check_statement(" ".join([*words, command.stdin or ""]), action)
    elif program == "awk" and any("system" in word for word in words):
        _module("other_code").read_code(" ".join(words), policy, workspace, action)
    wraps = reader is None or (reader in _MAY_WRAP and not action.notable)
    is_open = wraps and not takes_text and not asks_for_help
    is_open = is_open and not _read_wrapped(command, policy, workspace, action, depth)
    by_words = (is_open and reader in (None, "python_code", "other_code")) or program in _HAS_SUBCOMMANDS
    if by_words and not (asks_for_help or action.destroys) and _has_verb(words):
        from truerun.gate.understand import any_program

        any_program.read(command, action)
    if program in _TASK_RUNNERS and not asks_for_help:
        _read_task(words, policy, workspace, action, depth)
    if (reader in (None, "aws_cli") and not takes_text) and not _SQL_FLAGS.isdisjoint(words):
        _module("databases").read_flagged(words, _SQL_FLAGS, action)
    if program in _HTTP_CLIENTS or (program in ("gh", "az") and words[1:2] in (["api"], ["rest"])):
        _module("http_calls").read_command(words, action)
    if policy.rules and words:
        from truerun.gate.understand.rules import apply_command_rules

        for start in range(1 if takes_text or reader else min(len(words), 8)):
            if not action.rules and (start == 0 or " " not in words[start]):
                rules = [rule if start == 0 or rule.decision != "allow" else None for rule in policy.rules]
                apply_command_rules(rules, " ".join([program_name(words[start]), *words[start + 1 :]]), action)
        if words[0] != program and not action.rules:
            apply_command_rules(list(policy.rules), " ".join(words), action)


def _has_verb(words: list[str]) -> bool:
    words = [words[0], *words[2:]] if words[1:2] == ["run"] else words
    line = " ".join([*words[:11], *(word for word in words[11:] if word.startswith("-"))]).lower()
    is_glued = any(map(line.__contains__, _STEMS)) or " rm" in line or "del" in " ".join(words[:3]).replace("model", "")
    return is_glued or not _VERBS.isdisjoint(line.translate(_SEPARATORS).split())


def _read_task(words: list[str], policy: Policy, workspace: Workspace, action: Action, depth: int) -> None:
    from truerun.gate.understand.task_files import script_of, task_file

    folder, name = task_file(words)
    text = workspace.text(f"{folder}/{name}", most=_LARGEST_SCRIPT_FILE)
    if text and depth < 3 and looks_risky(script := script_of(words, text)):
        start, workspace.folder = workspace.folder, workspace.path(folder)
        action.files[workspace.path(name)] = text
        read_script(script, policy, workspace, action, depth + 1)
        workspace.folder = start


def _check_overwrites(command: Command, action: Action) -> None:
    targets = command.writes + (command.words[-1:] if command.program in ("tee", "cp") else [])
    action.destroys += [f"overwrites {each}" for each in command.writes if each in ("/etc/passwd", "/etc/shadow")]
    if any(target.startswith("/dev/") for target in targets):
        from truerun.gate.understand.disks import is_disk

        action.destroys += [f"overwrites the disk {target}" for target in targets if is_disk(target)]


def _read_wrapped(command: Command, policy: Policy, workspace: Workspace, action: Action, depth: int) -> bool:
    """An unknown program may run its arguments, so look among them for a command that matters."""
    words = command.words
    if command.program == "gh" or (len(words) > 1 and words[1] in ("install", "add", "uninstall", "help", "search")):
        return False
    if UNKNOWN in command.program and len(words) > 2 and re.fullmatch(r"[a-z]+(-[a-z]+)+", words[2]):
        words = [words[0], "aws", *words[1:]]
    for at, word in enumerate(words[1:], 1):
        name = program_name(word)
        if " " in word:
            flag, _, value = word.partition("=")
            is_script = words[at - 1] in _SCRIPT_FLAGS or command.program in _RUNS_TEXT or flag in _SCRIPT_FLAGS
            is_script |= command.program == "ansible" and words[at - 1] in ("-a", "--args")
            if is_script and not command.program.startswith("python"):
                read_script(value if flag in _SCRIPT_FLAGS else word, policy, workspace, action, depth + 1)
        elif name in _TAKES_TEXT and words[at - 1][:1] != "-":
            return False
        elif (
            reader_of(name) not in (None, "other_code") or name in SHELLS or name in ("xargs", "ssh", "eval")
        ) and words[at + 1 :]:
            if "." in name.partition(":")[0] and not name.startswith(("mkfs.", "python")):
                continue  # a file such as zfs.js, to lint or test
            if reader_of(name) == "windows" and "-" not in name and command.program not in ("cmd", "cmd.exe"):
                continue  # `del` and `rmdir` are many programs' own subcommands
            if at == 1 and name in ("rm", "mv", "find", "wipe", "truncate") and words[2][:1] != "-":
                return False  # a subcommand of the program itself
            from shlex import join, quote

            script = join([name.partition(":")[0], *words[at + 1 :]])
            script += f" <<< {quote(command.stdin)}" if command.stdin else ""
            read_script(script, policy, workspace, action, depth + 1)
            if action.notable or action.ends:
                return True
    return action.notable
