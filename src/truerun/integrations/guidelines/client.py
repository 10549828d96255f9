"""An OpenAI or Anthropic client whose requests carry the guidelines for their task."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from truerun import guidelines
from truerun.errors import TruerunError
from truerun.guidelines.library import DEFAULT_FILE, TRIAL_VARIABLE, read_file
from truerun.guidelines.retrieval import DEFAULT_BUDGET, HEADING

Client = TypeVar("Client")
Body = dict[str, Any]

_TURNS_READ = 3


def with_guidelines(
    client: Client,
    library: guidelines.Library | str | os.PathLike[str] = DEFAULT_FILE,
    *,
    budget: int = DEFAULT_BUDGET,
    task: str | None = None,
) -> Client:
    """A copy of a client, sync or async, that adds the relevant active guidelines to each system prompt.

    The task is `task`, or else the first of the user's first three messages that any guideline bears on, so the
    prompt stays the same through a conversation and its cache holds. The caller's messages are not changed.
    A file is read once.
    """
    original: Any = client
    if not (hasattr(original, "post") and hasattr(original, "with_options")):
        raise TruerunError(f"Cannot wrap a {type(client).__name__}. Pass a client such as OpenAI() or Anthropic().")
    file = None if isinstance(library, guidelines.Library) else Path(library).absolute()

    @lru_cache(maxsize=4)
    def loaded(arm: str | None) -> guidelines.Library:
        return library if isinstance(library, guidelines.Library) and not arm else read_file(arm or str(file))

    @lru_cache(maxsize=256)
    def retrieved(arm: str | None, text: str) -> str:
        return guidelines.retrieve(loaded(arm), text, budget=budget).text

    def block_for(text: str) -> str:
        return retrieved(os.environ.get(TRIAL_VARIABLE), text)  # a trial may begin after the client was made

    loaded(os.environ.get(TRIAL_VARIABLE))

    def post(self: Any, path: str, **options: Any) -> Any:
        body, endpoint = options.get("body"), path.partition("?")[0].removeprefix("/v1")
        if isinstance(body, Mapping) and endpoint in _INJECTORS:
            texts = [task] if task is not None else list(_user_texts(body))[:_TURNS_READ]
            if block := next(filter(None, map(block_for, texts)), None):
                options["body"] = _INJECTORS[endpoint](dict(body), block)
        return type(original).post(self, path, **options)

    # Every way of calling (create, stream, parse, raw) ends in `post`, and `with_options` keeps a subclass.
    wrapped = original.with_options()
    wrapped.__class__ = type(type(original).__name__, (type(original),), {"post": post})
    result: Client = wrapped
    return result


def _user_texts(body: Mapping[str, Any]) -> Iterator[str]:
    turns = body.get("messages") or body.get("input") or []
    for turn in [{"role": "user", "content": turns}] if isinstance(turns, str) else turns:
        if isinstance(turn, Mapping) and turn.get("role") == "user" and (text := _text(turn.get("content"))):
            yield text


def _text(content: Any) -> str:
    """Typed text only: Anthropic's tool results also arrive as the user's, and must not steer retrieval."""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or () if isinstance(part, Mapping) and part.get("text"))


def _extended(content: Any, block: str) -> Any:
    if HEADING in _text(content):
        return content
    if isinstance(content, str) or not content:
        return f"{content}\n\n{block}" if content else block
    return [*content, {"type": "text", "text": block}]


def _into_chat(body: Body, block: str) -> Body:
    messages = list(body.get("messages") or ())
    if messages and messages[0].get("role") in ("system", "developer"):
        messages[0] = dict(messages[0]) | {"content": _extended(messages[0].get("content"), block)}
    else:
        messages.insert(0, {"role": "system", "content": block})
    return body | {"messages": messages}


def _into(key: str) -> Callable[[Body, str], Body]:
    return lambda body, block: body | {key: _extended(body.get(key), block)}


_INJECTORS = {
    "/chat/completions": _into_chat,
    "/responses": _into("instructions"),
    "/messages": _into("system"),
    "/messages/count_tokens": _into("system"),
}
