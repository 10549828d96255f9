"""Tokens and cost, as spans and Langfuse's observations state them."""

from typing import Any

from truerun.formats import chat, values
from truerun.formats.traces import scalars
from truerun.formats.traces.scalars import first_of, mapping
from truerun.model import Usage

_INPUT = (
    *("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    *("ai.usage.inputTokens", "ai.usage.promptTokens"),
)
_OUTPUT = (
    *("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
    *("ai.usage.outputTokens", "ai.usage.completionTokens"),
)
_CACHE_READ = (
    *("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"),
    *("llm.token_count.prompt_details.cache_read", "ai.usage.cachedInputTokens"),
)
_CACHE_WRITE = (
    *("gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens"),
    *("gen_ai.usage.cache_write.input_tokens", "llm.token_count.prompt_details.cache_write"),
)
_COST = ("llm.cost.total", "gen_ai.usage.cost", "operation.cost")


def of_attributes(attributes: dict[str, Any]) -> Usage | None:
    if details := attributes.get("langfuse.observation.usage_details"):
        return of_langfuse(details, attributes.get("langfuse.observation.cost_details"))
    figures = [first_of(attributes, *keys) for keys in (_INPUT, _OUTPUT, _CACHE_READ, _COST)]
    if figures.count(None) == len(figures):
        return None
    if figures[2] is None:
        told = mapping(attributes.get("langsmith.metadata.usage_metadata"))
        figures[2] = scalars.dig(told, "input_token_details", "cache_read")
    used = scalars.usage(*figures)
    # Anthropic counts the cache apart, and some tracers pass its figures on.
    if used and used.cached_tokens and (used.input_tokens or 0) < used.cached_tokens:
        written = values.count(first_of(attributes, *_CACHE_WRITE), "cached tokens")
        used.input_tokens = (used.input_tokens or 0) + used.cached_tokens + (written or 0)
    return used


def of_langfuse(usage_details: Any, cost_details: Any) -> Usage | None:
    """Langfuse's "input" leaves out its other buckets, such as "input_cache_read". Its SDK also sends OpenAI's form."""
    details, costs = mapping(usage_details), mapping(cost_details)
    cost = costs.get("total") or sum(values.number(part, "cost") or 0 for part in costs.values())
    if details.keys() & {"prompt_tokens", "input_tokens"}:
        return chat.add_usage(chat.read_usage(details), scalars.usage(cost=cost))

    def total(*words: str) -> int | None:
        buckets = [key for key in details if any(word in key.lower() for word in words)]
        return sum(values.count(details[key], key) or 0 for key in buckets) if buckets else None

    return scalars.usage(total("input"), total("output"), total("cache_read", "cached"), cost)
