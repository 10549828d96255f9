"""Every instrument over one pass of the data, joined into one verdict."""

from truerun.checking.result import CheckResult
from truerun.checking.running import check
from truerun.checking.settings import CheckSettings

__all__ = ["CheckResult", "CheckSettings", "check"]
