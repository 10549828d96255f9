"""Prices, and a cap that calls in parallel cannot pass."""

import threading
from functools import cached_property
from typing import NamedTuple

import msgspec

from truerun.errors import TruerunError
from truerun.text.escaping import counted


class CapReachedError(TruerunError):
    """The next call could pass the cap, so it was not made. What was answered so far is in the cache."""


class Price(msgspec.Struct, frozen=True):
    """US dollars for a million tokens."""

    input: float
    output: float


class Spending(msgspec.Struct, kw_only=True):
    """What was spent, or would be. `cost_usd` is None where the model's price is unknown."""

    calls: int = 0
    cached_samples: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0

    def __str__(self) -> str:
        cost = "cost unknown" if self.cost_usd is None else f"${self.cost_usd:,.4f}"
        return (
            f"{counted(self.calls, 'call')}, {self.input_tokens:,} tokens in, "
            f"{self.output_tokens:,} out, {cost}; {self.cached_samples:,} from the cache"
        )


class Tokens(NamedTuple):
    """What a call is billed for. `input` includes what was read from, and written to, a prompt cache."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


class Budget:
    """Each call reserves the most that it could cost, and settles for what it did cost."""

    def __init__(
        self, model: str, base_url: str, price: Price | None, max_cost_usd: float | None, max_calls: int | None
    ) -> None:
        self._model, self._base_url, self._price = model, base_url, price
        self._max_cost_usd, self._max_calls = max_cost_usd, max_calls
        self._spent = Spending()
        self._reserved: list[float] = []
        self._changed = threading.Condition()
        if max_cost_usd is not None and self.cost(Tokens(1, 1)) is None:
            raise TruerunError(
                f'No price is known for "{model}", so a cap in dollars cannot hold. '
                "Give --price IN,OUT (dollars for a million tokens), or cap with --max-calls."
            )

    @property
    def spent(self) -> Spending:
        with self._changed:
            return msgspec.structs.replace(self._spent)

    def cost(self, tokens: Tokens) -> float | None:
        if self._price is not None:
            return (tokens.input * self._price.input + tokens.output * self._price.output) / 1e6
        if self._listing is None:
            return None
        from genai_prices import Usage, calc_price

        usage = Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
        )
        return float(calc_price(usage, self._model, provider_id=self._listing).total_price)

    @cached_property
    def _listing(self) -> str | None:
        """Whose price list applies: the address's owner, or behind a proxy the model's maker."""
        from genai_prices import Usage, calc_price

        for address in (self._base_url, None):
            try:
                return calc_price(Usage(input_tokens=1), self._model, provider_api_url=address).provider.id
            except LookupError:
                continue
        return None

    def reserve(self, tokens: Tokens) -> float:
        """Wait until a call of at most this size fits under the caps, and return the dollars set aside."""
        most = 0.0
        if self._max_cost_usd is not None:
            # Writing to a prompt cache costs more than plain input.
            most = max(self.cost(tokens) or 0.0, self.cost(tokens._replace(cache_write=tokens.input)) or 0.0)
        with self._changed:
            while cap := self._cap_passed_by(most):
                if not self._reserved:
                    raise CapReachedError(f"Stopped at the cap of {cap}. Raise it and run again to go on from here.")
                self._changed.wait()
            self._reserved.append(most)
        return most

    def _cap_passed_by(self, amount: float) -> str | None:
        if self._max_calls is not None and self._spent.calls + len(self._reserved) >= self._max_calls:
            return counted(self._max_calls, "call")
        committed = (self._spent.cost_usd or 0.0) + sum(self._reserved)
        if self._max_cost_usd is not None and committed + amount > self._max_cost_usd:
            return f"${self._max_cost_usd:g}"
        return None

    def settle(self, reserved: float, tokens: Tokens | None) -> None:
        """`tokens` is None for a call that was turned away."""
        cost = None if tokens is None else self.cost(tokens)
        with self._changed:
            self._reserved.remove(reserved)
            if tokens is not None:
                spent = self._spent
                spent.calls += 1
                spent.input_tokens += tokens.input
                spent.output_tokens += tokens.output
                spent.cost_usd = None if cost is None or spent.cost_usd is None else spent.cost_usd + cost
            self._changed.notify_all()

    def count_cached(self, samples: int) -> None:
        with self._changed:
            self._spent.cached_samples += samples
