"""An MCP server with one tool, which hands an agent the guidelines for its task."""

import os
from typing import TYPE_CHECKING

from truerun import __version__, guidelines
from truerun.errors import MissingExtraError, TruerunError
from truerun.guidelines.retrieval import DEFAULT_BUDGET

if TYPE_CHECKING:
    from mcp.server import MCPServer


def guideline_server(path: str | os.PathLike[str], *, budget: int = DEFAULT_BUDGET) -> "MCPServer[None]":
    """The file is read at each call, so a guideline that is retired stops at once."""
    try:
        from mcp.server import MCPServer
        from mcp.server.mcpserver.exceptions import ToolError
        from mcp.types import ToolAnnotations
    except ImportError:
        raise MissingExtraError("The MCP server", "mcp") from None
    guidelines.load(path)
    server: MCPServer[None] = MCPServer("truerun-guidelines", version=__version__, log_level="WARNING")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False), structured_output=False)
    def get_guidelines(task: str, max_tokens: int = budget) -> str:
        """Get tested advice from earlier runs of similar tasks. Call this once, before you start on a task.

        task: the user's request, in their words. max_tokens: the most that the advice may take.
        """
        try:
            selection = guidelines.retrieve(guidelines.load(path), task, budget=min(max_tokens, budget))
        except TruerunError as error:
            raise ToolError(str(error)) from None
        return selection.text or "No guideline bears on this task."

    return server
