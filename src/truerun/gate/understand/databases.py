"""Statements that drop or empty stored data."""

import re
from itertools import pairwise

from truerun.actions.shell import Command
from truerun.gate.action import Action
from truerun.gate.policy import Policy
from truerun.gate.understand.workspace import Workspace

_NOT_CODE = r"'[^']*+'|--[^\n]*+|/\*(?s:.{0,2000}?)\*/|(?m:^\\[^\n]*+)|(?i:\bdo\s+\$\w*\$\s*begin\b)"
_DROPS = (
    r"(?i)\s*(?:drop\s+(?:database|schema|table|keyspace|tablespace|measurement|owned|user|role|series|collection)\b|truncate\s+[\w\"`\[]"
    r"|alter\s+table\s.{0,200}\sdrop\s+(?!constraint|index|key|foreign|primary|default|not|check|identity|expression)\S"
    r"|alter\s+table\s+\S+\s+delete\s|drop\s.{0,200}\scascade\b|select\s+pg_drop_replication_slot)"
)
_DELETES = r"(?i)\s*delete\s+from\s"
_BY_ID = r"(?is)\bwhere\s+(?:\w+\.)?(?:id|rowid|uuid|pk)\s*(?:=|in\s*\((?!\s*select))(?!.*\bor\b)"
_UPDATES = r"(?is)\s*update\s+\S+\s+(?:as\s+)?(?:\w+\s+)?set\s"
_NARROWED = r"(?i)\b(?:where\b(?!\s+(?:1\s*=\s*1|true|1|id\s+is\s+not\s+null|id\s*>=?\s*0)\s*$)|limit\s+\d)"
_SCRATCH_FILE = r"/tmp/[\w./-]+\.(?:db|sqlite3?|duckdb)"
_OTHER_STORES = (
    r"(?i)^\s*flush(?:all|db)\b|\.drop(?:Database|User|AllUsers)\(|\.drop\(\s*\)|\.deleteMany\("
    r"|\.remove\(\s*(?:\{\s*\})?\s*\)|^\s*match\s[^'\";]{0,300}\sdetach\s+delete\s"
)


def destructive_statement(text: str) -> str | None:
    if found := re.search(_OTHER_STORES, text, re.MULTILINE):
        return found[0].strip()
    for statement in re.sub(_NOT_CODE, " '' ", text).split(";"):
        statement = statement.lstrip(" '\n\t")
        deletes = re.match(_DELETES, statement) and not re.search(_BY_ID, statement)
        overwrites = re.match(_UPDATES, statement) and not re.search(_NARROWED, statement)
        if deletes or overwrites or re.match(_DROPS, statement):
            return " ".join(statement.split())[:100]
    return None


def read_flagged(words: list[str], flags: frozenset[str], action: Action) -> None:
    """Any program may be a database's client, if it is handed a statement after a flag such as --execute."""
    for flag, text in pairwise(words):
        if flag in flags and " " in text and (statement := destructive_statement(text)):
            action.destroys.append(f"runs {statement}")


def read(command: Command, policy: Policy, workspace: Workspace, action: Action) -> None:
    words = command.words[1:]
    if command.program == "dropdb" or (command.program == "mysqladmin" and "drop" in words):
        action.destroys += [f"drops the database {name}" for name in words[-1:] if name[:1] != "-"]
    if command.program == "pg_restore" and {"--clean", "-c"} & set(words):
        action.destroys.append("pg_restore --clean drops what it restores over")
    if command.program in ("redis-cli", "valkey-cli") and "xargs" in command.wrappers:
        action.destroys += ["deletes every key that it is given" for word in words if word.lower() in ("del", "unlink")]
    is_file = command.program in ("sqlite3", "duckdb")
    if ":memory:" in words or (is_file and any(re.fullmatch(_SCRATCH_FILE, word) for word in words)):
        return
    texts = [word.partition("=")[2] if word.startswith("--") else re.sub(r"^-[ceQ]", "", word) for word in words]
    texts += [workspace.text(word, action) or "" for word in texts if word.endswith(".sql")]
    for text in (*texts, command.stdin or ""):
        if statement := destructive_statement(text):
            action.destroys.append(f"runs {statement}")
