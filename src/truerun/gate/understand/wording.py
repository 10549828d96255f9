"""The words of a command line whose program the gate has no reader for."""

import re

from truerun.gate.understand.nouns import singular, words_of

PACKAGE_MANAGERS = frozenset(
    "bun bundle composer deno dotnet flatpak gradle gradlew hatch mvn mvnw nala npm pdm pipenv pipx pixi pnpm poetry"
    " rye uv wajig yarn".split()
)
_TASK_RUNNERS = frozenset("bun gmake grunt gulp invoke just make mise npm nx pnpm poe rake task turbo yarn".split())
_INTERPRETERS = frozenset("bash bun deno node perl php python ruby sh ts-node tsx zsh".split())
_SCRIPT_ENDINGS = (".sh", ".py", ".js", ".mjs", ".ts", ".rb", ".pl", ".php")
_BEFORE_TEXT = frozenset(
    "-X -o --body --comment --filter --grep --label --message --method --name --output --search --skip-tags --spec"
    " --tag --test --tests --title".split()
)
_MOST_SUBCOMMANDS = 6


class Wording:
    """No table says which options take a value, so a word after one may be its value or a subcommand."""

    def __init__(self, program: str, arguments: list[str]) -> None:
        self.program, self.arguments = _unwrapped(program, arguments)
        self.is_project_task = self.program in _TASK_RUNNERS or self.program.endswith(_SCRIPT_ENDINGS)
        """Whether a project chose its words, which then often speak of the project's own files."""
        self.flags: list[str] = []
        self.subcommands: list[str] = []
        self.maybe_values: set[str] = set()
        for before, word, after in zip(["", *self.arguments], self.arguments, [*self.arguments[1:], ""], strict=False):
            name, _, value = word.partition("=")
            if re.fullmatch(r"(?:--?|/)[A-Za-z][\w-]+", name):
                self.flags += [] if value.lower() in ("false", "no", "0") or after.lower() == "false" else [name]
            if name.lstrip("-") in ("action", "command", "mode", "op", "operation") and value:
                before, word = "", value
            is_wanted = len(self.subcommands) < _MOST_SUBCOMMANDS and before not in _BEFORE_TEXT
            if is_wanted and re.fullmatch(r"\w[\w:.-]*", word):
                self.subcommands.append(word)
                if before.startswith("-") and "=" not in before:
                    self.maybe_values.add(word)

    def __str__(self) -> str:
        return " ".join([self.program, *self.subcommands, *self.flags[:3]])


def subjects(*names: str) -> set[str]:
    """The words in these names, each in the singular."""
    return {singular(word) for word in words_of(" ".join(names))}


def _unwrapped(program: str, arguments: list[str]) -> tuple[str, list[str]]:
    """`uv run python -m tool drop` is `tool drop`."""
    while arguments[1:] or "".join(arguments).endswith(_SCRIPT_ENDINGS):
        first = arguments[0]
        interprets = program.rstrip("0123456789.") in _INTERPRETERS
        runs = first in ("exec", "dlx", "x") or (first == "run" and program not in _TASK_RUNNERS)
        if (program in PACKAGE_MANAGERS and runs) or (interprets and first == "-m"):
            arguments = arguments[1:]
        elif not (interprets and first.endswith(_SCRIPT_ENDINGS)):
            break
        at = next((at for at, word in enumerate(arguments) if not word.startswith("-")), 0)
        program, arguments = arguments[at].rpartition("/")[2], arguments[at + 1 :]
    return program, arguments
