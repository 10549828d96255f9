"""The Python client of `truerun serve`. It needs no extra."""

import uuid
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import msgspec

from truerun.errors import TruerunError
from truerun.formats import chat
from truerun.gate.core import Gate
from truerun.integrations.client_connection import Connection, ServerError, segment
from truerun.integrations.client_gate import RemoteGate
from truerun.model import Message
from truerun.monitor.results import State
from truerun.monitor.scorers.base import ScorerError

__all__ = ["Client", "RemoteSession", "ServerError"]


class Client:
    """`url` and `token` default to TRUERUN_SERVER_URL and TRUERUN_TOKEN, and `timeout` is in seconds.

    It is safe to share between threads, and connects on first use.
    """

    def __init__(self, url: str | None = None, *, token: str | None = None, timeout: float = 30) -> None:
        self._connection = Connection(url, token, timeout)

    def session(self, session_id: str) -> "RemoteSession":
        """The session with this id, which begins with its first turn. The server reads a "/" in an id as "_"."""
        if not session_id:
            raise TruerunError("A session needs an id.")
        return RemoteSession(self._connection, session_id)

    def gate(self, *, wait: float = 0) -> Gate:
        """The server's gate. It denies when the server is away. An "ask" waits `wait` seconds for an approver."""
        return RemoteGate(self._connection, wait=wait)

    def save_report(self, report: object, *, name: str = "check") -> str:
        """Keep a result of `truerun.check`, or its JSON as a dict. Returns the address of its page."""
        body = msgspec.json.decode(msgspec.json.encode(report, enc_hook=str))  # NaN becomes null
        saved = self._connection.request("POST", f"/api/v1/reports?name={quote(name)}", body, repeatable=False)
        return f"{self._connection.url}/reports/{saved['id']}"


class RemoteSession:
    """A monitor's session, kept by the server. `state` and `alarmed` are as of its latest answer to this object.

    Every method raises ServerError if the server is away: a turn that was not seen is not a safe one.
    """

    def __init__(self, connection: Connection, session_id: str) -> None:
        self.id, self.state, self.alarmed = session_id, 1.0, False
        self._connection, self._path = connection, f"/api/v1/sessions/{segment(session_id)}"

    def observe(self, message: Message | Mapping[str, Any]) -> State:
        """Take in the next message: a Message, a chat dict or an SDK's message object. It may raise ScorerError."""
        if isinstance(message, Message):
            message = chat.write_message(message)
        fields = message.model_dump() if hasattr(message, "model_dump") else message
        reply = self._send("POST", "/turns", {"turn_id": uuid.uuid4().hex, **fields})
        if reply.get("error"):
            raise ScorerError(reply["error"])
        return msgspec.convert(reply, State)

    def handoff(self, agent: str, *, branch: str | None = None) -> "RemoteSession":
        """`agent` takes over this session or, to fan out, a new one, `branch`, that starts from this state."""
        receiver = RemoteSession(self._connection, branch) if branch else self
        body = {"agent": agent, "branch": branch}
        receiver._note(self._connection.request("POST", f"{self._path}/handoff", body, repeatable=not branch))
        return receiver

    def join(self, *branches: "RemoteSession") -> None:
        """Fan in: take over the decay of these branches."""
        self._send("POST", "/join", {"branches": [branch.id for branch in branches]})

    def finish(
        self,
        *,
        passed: bool | None = None,
        task: str | None = None,
        trial: int | None = None,
        model: str | None = None,
        score: float | None = None,
        error: str | None = None,
    ) -> None:
        """Say which task this was and how it ended, for the offline commands."""
        outcome = {"passed": passed, "task": task, "trial": trial, "model": model, "score": score, "error": error}
        self._send("PUT", "/outcome", outcome)

    def _send(self, method: str, path: str, body: object) -> Any:
        return self._note(self._connection.request(method, self._path + path, body))

    def _note(self, reply: Any) -> Any:
        self.state, self.alarmed = reply["state"], reply["alarmed"]
        return reply
