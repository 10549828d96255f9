"""Guidelines at work: in an agent's client, over MCP, and on trial.

Names load on first use, because an agent that wraps its client may start anew for every trial, and needs no SciPy.
"""

from typing import TYPE_CHECKING

from truerun.lazy import on_first_use

if TYPE_CHECKING:
    from truerun.integrations.guidelines.client import with_guidelines
    from truerun.integrations.guidelines.trial import GuidelineTrial

__all__ = ["GuidelineTrial", "with_guidelines"]
__getattr__ = on_first_use(__name__, {"GuidelineTrial": "trial", "with_guidelines": "client"})
