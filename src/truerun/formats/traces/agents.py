"""Names for the agents of one run, so that a change of name is a handoff."""

from collections import Counter

from truerun.model import Message

MAIN_AGENT = "main"
MISSING_SUB_AGENT = "A sub-agent's file is missing, so its calls are not counted"


class AgentNames:
    """Tells sub-agents of one kind apart: "Explore", "Explore 2"."""

    def __init__(self) -> None:
        self._given = Counter([MAIN_AGENT])

    def new(self, kind: object) -> str:
        name = str(kind or "sub-agent")
        self._given[name] += 1
        return name if self._given[name] == 1 else f"{name} {self._given[name]}"


def name_agent(messages: list[Message], name: str) -> list[Message]:
    """Give `name` to the messages that have none."""
    for message in messages:
        message.agent = message.agent or name
    return messages


def name_main_agent(messages: list[Message]) -> list[Message]:
    """An agent that works alone needs no name."""
    return name_agent(messages, MAIN_AGENT) if any(message.agent for message in messages) else messages
