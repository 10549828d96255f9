"""Asking a model for samples."""

import hashlib
import json
import os
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

import msgspec

from truerun.errors import TruerunError
from truerun.formats.chat import read_usage
from truerun.llm import dialects
from truerun.llm.budget import Budget, Price, Spending, Tokens
from truerun.llm.cache import Cache
from truerun.llm.messages import Request, Sample
from truerun.llm.transport import EndpointError, Transport
from truerun.model import Message
from truerun.settings import state_folder

Item = TypeVar("Item")
Result = TypeVar("Result")

_BYTES_PER_TOKEN = 4
_HIDDEN_PROMPT_TOKENS = 600  # what an endpoint adds to explain tools and schemas
# Each parameter that a request can do without, and the words by which an endpoint's refusal names it.
_OPTIONAL = {
    "temperature": ("temperature",),
    "logprobs": ("logprob",),
    "max_tokens": ("max_completion_tokens",),
    "response_format": ("response_format", "schema"),
    "output_config": ("output_config", "output format", "schema"),
}
# Some servers refuse a parameter with a status that otherwise means a bad key or a passing fault.
_REFUSAL = re.compile(r"not (?:\w+ )?(?:support|allow|implement)|unsupported|only one")
_SEVERAL = re.compile(r"(?<![\w\\])n\b|choice|candidate")
_BROKEN_OFF = "The endpoint broke off the reply."
_CUT_OFF = {
    **dict.fromkeys(("length", "max_tokens", "model_length"), "The reply was cut off at the token limit."),
    **dict.fromkeys(("content_filter", "safety", "recitation"), "The endpoint withheld the reply."),
    **dict.fromkeys(("error", "abort", "insufficient_system_resource"), _BROKEN_OFF),
}


class Client:
    """One model at one address. It is safe to share between threads.

    `api` defaults to "anthropic" at api.anthropic.com and "openai" elsewhere. The key defaults to
    TRUERUN_API_KEY, then OPENAI_API_KEY or ANTHROPIC_API_KEY. `cache` is a file, True for the one in
    the state folder, or False. The caps hold over this client's life; `max_cost_usd` needs a known
    model or a `price`. `timeout` is in seconds, for one attempt, and `retries` follow a 429 or a 5xx.
    """

    def __init__(
        self,
        model: str,
        *,
        base_url: str,
        api: Literal["openai", "anthropic"] | None = None,
        api_key: str | None = None,
        max_cost_usd: float | None = None,
        max_calls: int | None = None,
        price: Price | None = None,
        concurrency: int = 4,
        cache: bool | str | os.PathLike[str] = True,
        timeout: float = 300,
        retries: int = 4,
    ) -> None:
        if api not in (None, "openai", "anthropic"):
            raise TruerunError(f'The API is "{api}". Choose from: openai, anthropic.')
        if concurrency < 1:
            raise TruerunError(f"The concurrency is {concurrency}. It must be at least 1.")
        self.model = model
        self.base_url = base_url.strip().rstrip("/").removesuffix("/chat/completions").removesuffix("/messages")
        host = _host(self.base_url)
        self.api = api or ("anthropic" if host == "api.anthropic.com" else "openai")
        self.concurrency = concurrency
        self._transport = Transport(self.api, self.base_url, api_key, timeout, retries)
        self._budget = Budget(model, self.base_url, price, max_cost_usd, max_calls)
        cache_file = Path(state_folder(), "llm-cache.sqlite") if cache is True else cache
        self._cache = Cache(Path(cache_file) if cache_file else None)
        self._refused: set[str] = set()
        if self.api == "anthropic":
            self._refused.add("n")
        elif host == "api.openai.com":
            self._refused.add("max_tokens")
        self._slots = threading.Semaphore(concurrency)
        self._lock = threading.Lock()
        self._in_flight: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()

    @property
    def spent(self) -> Spending:
        """The calls, tokens and dollars so far."""
        return self._budget.spent

    def sample(self, request: Request, n: int = 1, *, first: int = 0) -> list[Sample]:
        """Samples number `first` to `first + n - 1` of a request, always `n` of them.

        Those in the cache cost nothing, so ask for a larger `n` or a later `first` to get fresh ones. The rest
        come in one call where the endpoint allows it. A sample whose call failed has `error` and is not cached.
        Raises CapReachedError, and EndpointError for a fault that other prompts would meet too.
        """
        key, numbers = self._key(request), range(first, first + n)
        with self._lock:
            turn = self._in_flight.setdefault(f"{key} {first}", threading.Semaphore())
        with turn:  # an identical request waits, and then finds the cache filled
            samples = self._cache.get(key, numbers)
            self._budget.count_cached(len(samples))
            while missing := [number for number in numbers if number not in samples]:
                count = 1 if "n" in self._refused else len(missing)
                try:
                    drawn = list(zip(missing, self._draw(request, count), strict=False))
                except EndpointError as error:
                    if error.lasting:
                        raise
                    lost = missing if error.status in (400, 413, 422) else missing[:count]
                    samples |= {number: Sample(error=str(error)) for number in lost}
                else:
                    self._cache.put(key, [(number, new) for number, new in drawn if new.error != _BROKEN_OFF])
                    samples.update(drawn)
        return [samples[number] for number in numbers]

    def ask(self, system: str, prompt: str, *, schema: dict[str, Any] | None = None, max_tokens: int = 1024) -> str:
        """The text of one reply at temperature 0. A failed or cut-off one raises EndpointError."""
        messages = [Message("system", system), Message("user", prompt)]
        sample = self.sample(Request(messages, temperature=0, max_tokens=max_tokens, schema=schema))[0]
        if sample.error:
            raise EndpointError(sample.error)
        return sample.message.content

    def estimate(self, requests: Iterable[Request], n: int = 1) -> Spending:
        """About what `n` samples of each request would add to the bill if every reply ran to its token limit."""
        total = Spending()
        for request in requests:
            missing = n - len(self._cache.get(self._key(request), range(n)))
            total.cached_samples += n - missing
            if missing:
                calls = missing if "n" in self._refused else 1
                prompt, replies = _size(self._body(request, 1)) // _BYTES_PER_TOKEN, missing * request.max_tokens
                cost = self._budget.cost(Tokens(prompt, replies // calls))
                total.calls += calls
                total.input_tokens += calls * prompt
                total.output_tokens += replies
                total.cost_usd = None if cost is None else (total.cost_usd or 0.0) + calls * cost
        return total

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """`work` on each item, `concurrency` at a time, in order. An exception cancels what has not begun."""
        pool = ThreadPoolExecutor(self.concurrency)
        pending: deque[Future[Result]] = deque()
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) >= 4 * self.concurrency:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _key(self, request: Request) -> str:
        asked = [self.base_url, self.api, self.model, msgspec.to_builtins(request)]
        return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()

    def _body(self, request: Request, count: int) -> dict[str, Any]:
        write = dialects.anthropic_body if self.api == "anthropic" else dialects.openai_body
        return dict(_without_lone_surrogates(write(request, self.model, count, self._refused)))

    def _draw(self, request: Request, count: int) -> list[Sample]:
        """One to `count` samples. What the endpoint refuses is left out, now and from now on."""
        several = count > 1
        while True:
            body = self._body(request, count)
            try:
                samples = self._call(body, count * request.max_tokens)
            except EndpointError as error:
                said, plain = str(error).lower(), error.status in (400, 422)
                if not (plain or (error.status in (403, 404, 500, 501) and _REFUSAL.search(said))):
                    raise
                named = [name for name, words in _OPTIONAL.items() if name in body and any(w in said for w in words)]
                if named:
                    self._refused.add(named[0])
                elif count > 1 and (plain or _SEVERAL.search(said)):
                    count = 1  # refusals of `n` share no wording, so only a single call that works proves one
                else:
                    raise
            else:
                if several and len(samples) == 1:
                    self._refused.add("n")
                return samples

    def _call(self, body: dict[str, Any], most_output: int) -> list[Sample]:
        size = _size(body)
        # No token is shorter than a byte.
        most_input = size + (_HIDDEN_PROMPT_TOKENS if body.keys() & {"tools", "output_config"} else 0)
        with self._slots:
            reserved = self._budget.reserve(Tokens(most_input, most_output))
            tokens: Tokens | None = Tokens(size // _BYTES_PER_TOKEN, most_output)
            try:
                reply = self._transport.post(body)
                samples, tokens = self._read(reply, size)
            except EndpointError as error:
                if error.status or error.lasting:  # otherwise the answer was lost, and may have been billed
                    tokens = None
                raise
            finally:
                self._budget.settle(reserved, tokens)
        for sample in samples:
            sample.temperature = body.get("temperature")
            sample.error = _CUT_OFF.get(str(sample.finish_reason).lower())
        return samples

    def _read(self, reply: Any, prompt_bytes: int) -> tuple[list[Sample], Tokens]:
        try:
            reply = _without_lone_surrogates(reply)
            samples = (dialects.anthropic_samples if self.api == "anthropic" else dialects.openai_samples)(reply)
            usage = read_usage(reply.get("usage"))
        except (AttributeError, LookupError, TypeError, ValueError):
            samples = []
        if not samples:
            raise EndpointError(f"The endpoint's reply is not a completion in the {self.api} format.")
        written = sum(len(s.message.content) + sum(len(c.arguments) for c in s.message.tool_calls) for s in samples)
        if usage is None or usage.input_tokens is None or usage.output_tokens is None:
            return samples, Tokens(prompt_bytes // _BYTES_PER_TOKEN, written // _BYTES_PER_TOKEN + 1)
        cache_write = reply["usage"].get("cache_creation_input_tokens") or 0
        cache_read = min(usage.cached_tokens or 0, usage.input_tokens)
        return samples, Tokens(usage.input_tokens, usage.output_tokens, cache_read, cache_write)


def _without_lone_surrogates(value: Any) -> Any:
    """JSON may hold them, but they can be neither sent nor written as UTF-8."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _size(body: dict[str, Any]) -> int:
    return len(msgspec.json.encode(body))


def _host(base_url: str) -> str:
    try:
        address = urlsplit(base_url)
        if address.scheme in ("http", "https") and address.hostname and address.port != 0:
            return address.hostname
    except ValueError:
        pass
    raise TruerunError(f'"{base_url}" is not an endpoint\'s address. Write it like http://localhost:8000/v1.')
