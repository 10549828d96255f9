"""Entries of the decision log, with secrets masked."""

from __future__ import annotations

import json

from truerun.text.secrets import mask_secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from truerun.gate.store import Row

LONGEST_TEXT = 2_000
# Read this far past the cut, so that a secret which straddles it is still recognised.
_MARGIN = 4_000


def safe_text(text: str, most: int = LONGEST_TEXT) -> str:
    """Masked, clipped, and storable in any database."""
    masked = mask_secrets(text[: most + _MARGIN])
    clipped = masked if len(masked) <= most else masked[: most - 1] + "…"
    return clipped.encode(errors="replace").decode().replace("\0", "").replace("\ue000", "")


def entry(
    at: float,
    event: str,
    *,
    session_id: str = "",
    tool: str = "",
    summary: str = "",
    reasons: Sequence[str] = (),
    hourly_usd: float | None = None,
    approval_id: str | None = None,
) -> Row:
    """`reasons` must be masked already."""
    return {
        "at": at,
        "event": event,
        "session_id": session_id,
        "tool": safe_text(tool, 200),
        "summary": safe_text(summary),
        "reasons": json.dumps(reasons) if reasons else "[]",
        "hourly_usd": hourly_usd,
        "approval_id": approval_id,
    }
