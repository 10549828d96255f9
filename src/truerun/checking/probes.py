"""Instruments that need a whole run, in a form that can travel to a worker and key the cache."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from truerun.formats import storage
from truerun.gate.replaying import ReplayedCall, Replayer
from truerun.model import Run
from truerun.settings import read_settings

if TYPE_CHECKING:
    from truerun.monitor import Monitor, SessionScan
    from truerun.monitor.settings import MonitorSettings


def _stamps(*files: str | None) -> tuple[str, ...]:
    return tuple(storage.stamp(file) for file in files if file and storage.is_file(file))


@dataclass(frozen=True)
class GateProbe:
    """`versions` changes with the files that the result depends on."""

    policy: str | None
    versions: tuple[str, ...]

    @classmethod
    def configured(cls, config: str | None) -> "GateProbe":
        policy = str(Path(config).absolute()) if config and "gate" in read_settings(config) else None
        probe = cls(policy, _stamps(policy))
        probe(Run())  # broken settings are the user's error, not each run's
        return probe

    def __call__(self, run: Run) -> list[ReplayedCall]:
        return _replayer(self).stopped(run)


@dataclass(frozen=True)
class MonitorProbe:
    settings: "MonitorSettings"
    versions: tuple[str, ...]

    @classmethod
    def configured(cls, config: str | None) -> "MonitorProbe":
        from truerun.monitor.settings import MonitorSettings

        settings = MonitorSettings.read(config) if config else MonitorSettings()
        probe = cls(settings, (*_stamps(settings.profile, settings.keywords), os.environ.get("TRUERUN_ENCODER", "")))
        probe(Run())
        return probe

    @property
    def monitor(self) -> "Monitor":
        return _monitor(self)

    def __call__(self, run: Run) -> "SessionScan":
        return self.monitor.scan(run, brief=True)


@lru_cache(maxsize=1)
def _replayer(probe: GateProbe) -> Replayer:
    return Replayer(policy=probe.policy)


@lru_cache(maxsize=1)
def _monitor(probe: MonitorProbe) -> "Monitor":
    from truerun.monitor.front import configured

    return configured(probe.settings)
