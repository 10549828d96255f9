"""Model endpoints, OpenAI-compatible and Anthropic, behind one cache and one spending cap."""

from truerun.llm.budget import CapReachedError, Price, Spending
from truerun.llm.client import Client
from truerun.llm.messages import Request, Sample, Token
from truerun.llm.transport import EndpointError

__all__ = [
    "CapReachedError",
    "Client",
    "EndpointError",
    "Price",
    "Request",
    "Sample",
    "Spending",
    "Token",
]
