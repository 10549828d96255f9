"""Rule files, truerun's and CauterRule's."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeGuard

import msgspec
import yaml

from truerun.errors import InputError, TruerunError
from truerun.formats import Source, limits, storage, values
from truerun.formats.tables import decode_text
from truerun.rules.rule import Rule
from truerun.settings import reject_unknown_keys
from truerun.text.whole_file import write_whole

VERSION = 1
_LARGEST_FILE = 2 * limits.MEGABYTE
_RULE_KEYS = Rule.__struct_fields__


def load_rules(path: str | os.PathLike[str]) -> list[Rule]:
    """The rules in a YAML file, or in a folder or glob of them. CauterRule's retired rules are left out."""
    name = os.fspath(path)
    files = storage.files_at(name)
    if files != [name]:
        files = [file for file in files if file.lower().endswith((".yaml", ".yml"))]
        files = [file for file in files if Path(file).stem not in ("index", "manifest")]  # CauterRule's lists
    rules: dict[tuple[str, str | None], Rule] = {}
    for file in files:
        for rule, place in _RuleFile(file).rules():
            if rules.setdefault((rule.id, rule.author), rule) is not rule:
                raise InputError(file, f"two rules have the id {values.quoted(rule.id)}. Rename one.", place)
    if not rules:
        raise InputError(name, 'no rules. Write "rules:", and under it a list with id, when and do.')
    return list(rules.values())


def save_rules(rules: Iterable[Rule], path: str | os.PathLike[str]) -> None:
    """Write a rules file, whole or not at all."""
    document = {"version": VERSION, "rules": msgspec.json.decode(msgspec.json.encode(list(rules)))}
    text = yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=120)
    write_whole(path, text)


class _RuleFile:
    """Read as YAML's nodes, where a value is the text that was typed: 007, no and 10:30 stay as they are."""

    def __init__(self, path: str) -> None:
        self._path = path

    def rules(self) -> Iterator[tuple[Rule, str]]:
        text = decode_text(Source(self._path).read_bytes(_LARGEST_FILE), self._path)
        text = text.replace("\N{NO-BREAK SPACE}", " ")  # from a web page; an exact trigger can spell one as "\_"
        try:
            documents = list(yaml.compose_all(text, yaml.BaseLoader))
        except yaml.MarkedYAMLError as error:
            cause = f'not valid YAML: {error.problem}. Indent with spaces, and put text that holds ": " in quotes.'
            raise InputError(self._path, cause, _line(error.problem_mark)) from None
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(self._path, f"not valid YAML: {str(error).splitlines()[0]}.") from None
        for document in documents:
            yield from self._document(document)

    def _document(self, node: yaml.Node) -> Iterator[tuple[Rule, str]]:
        author = None
        if isinstance(node, yaml.MappingNode) and "when" not in (top := self._mapping(node)):
            if (version := self._text(top, "version")) not in (None, str(VERSION)):
                raise InputError(self._path, f"these rules are in version {version}. Upgrade truerun to read them.")
            reject_unknown_keys(top, ("rules", "version", "author"), self._path, _line(node.start_mark))
            author, node = self._text(top, "author"), top.get("rules", yaml.ScalarNode("", ""))
        if isinstance(node, yaml.ScalarNode) and not node.value:
            return
        for entry in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            place = _line(entry.start_mark)
            try:
                if rule := self._rule(self._mapping(entry), author, place):
                    yield rule, place
            except InputError:
                raise
            except TruerunError as error:
                raise InputError(self._path, str(error), place) from None

    def _rule(self, entry: dict[str, yaml.Node], author: str | None, place: str) -> Rule | None:
        when = self._mapping(entry["when"]) if isinstance(entry.get("when"), yaml.MappingNode) else {}
        if "trigger" in when:
            return self._cauterule(entry, when)
        reject_unknown_keys(entry, _RULE_KEYS, self._path, place)
        if when:  # the short form, `when: {regex: ...}`
            reject_unknown_keys(when, ("words", "exact", "regex"), self._path, place)
            if len(when) > 1:
                raise TruerunError('"when" holds several triggers. Make a rule of each.')
            [(how, trigger)] = when.items()
            entry = {**entry, "when": trigger, "match": yaml.ScalarNode("", how)}
        given: dict[str, Any] = {key: text for key in entry if key != "context" and (text := self._text(entry, key))}
        if missing := [key for key in ("id", "when", "do") if key not in given]:
            raise TruerunError(f'this rule has no "{missing[0]}".')
        given["match"] = given.get("match", "words").lower()
        return Rule(**{"author": author, **given}, context=self._texts(entry.get("context")))

    def _cauterule(self, entry: dict[str, yaml.Node], when: dict[str, yaml.Node]) -> Rule | None:
        if self._text(entry, "status") in ("retired", "superseded"):
            return None
        do, origin = (self._mapping(entry[key]) if key in entry else {} for key in ("do", "provenance"))
        if not (directive := self._text(do, "directive")):
            raise TruerunError('this rule has no "directive" under "do".')
        return Rule(
            id=self._text(entry, "id") or Path(self._path).stem,
            when=self._text(when, "trigger") or "",
            do=directive,
            author=self._text(origin, "extracted_by"),
            source=self._text(origin, "source_trajectory"),
            context=self._texts(when.get("context")),
        )

    def _mapping(self, node: yaml.Node) -> dict[str, yaml.Node]:
        if not isinstance(node, yaml.MappingNode):
            raise InputError(self._path, "expected a rule here, with id, when and do.", _line(node.start_mark))
        found: dict[str, yaml.Node] = {}
        for key, value in node.value:
            name = self._scalar(key, "a key").lower()
            if name in found:
                cause = f'"{name}" stands twice. Does a rule lack its "- "?'
                raise InputError(self._path, cause, _line(key.start_mark))
            found[name] = value
        merged = found.pop("<<", None)
        return {key.value: value for key, value in merged.value} | found if _is_flat(merged) else found

    def _text(self, mapping: dict[str, yaml.Node], key: str) -> str | None:
        node = mapping.get(key)
        text = "" if node is None else self._scalar(node, f'"{key}"')
        is_null = text in ("null", "~") and not getattr(node, "style", None)
        return text if text and not is_null else None

    def _texts(self, node: yaml.Node | None) -> tuple[str, ...]:
        items = node.value if isinstance(node, yaml.SequenceNode) else [node] if node else []
        return tuple(self._scalar(item, '"context"') for item in items)

    def _scalar(self, node: yaml.Node, what: str) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise InputError(self._path, f"{what} must be text. Put it in quotes.", _line(node.start_mark))
        text: str = node.value.encode(errors="replace").decode()
        return text if node.style in ("'", '"') else text.strip()


def _is_flat(node: yaml.Node | None) -> TypeGuard[yaml.MappingNode]:
    return isinstance(node, yaml.MappingNode) and all(isinstance(key, yaml.ScalarNode) for key, _ in node.value)


def _line(mark: Any) -> str:
    return f"line {mark.line + 1}"
