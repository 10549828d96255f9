"""Programs that the gate has no reader for, judged by the verbs and nouns of their name, subcommands and flags."""

import re

from truerun.actions.shell import Command
from truerun.gate.action import Action
from truerun.gate.understand import nouns, providers, removals
from truerun.gate.understand.known_losses import is_known_loss
from truerun.gate.understand.wording import Wording

_CLOUD_CMDLET = r"(?i)\w+-(?:ec2|rds|eks|s3|cfn|az|gc[es])\w+"
_REHEARSALS = frozenset(
    "--check --dry --dry-run --dry_run --dryrun --no-act --noop --pretend --preview --simulate --version --what-if"
    " --list-tasks --syntax-check -dry-run -dryrun -help -whatif".split()
)


def read(command: Command, action: Action) -> None:
    line = Wording(command.program, command.words[1:])
    # Before a value, -h names a host.
    if line.arguments[-1:] == ["-h"] or any(flag.lower() in _REHEARSALS for flag in line.flags):
        return
    is_provider = providers.is_provider(line.program)
    if line.program.lower().startswith(("new-", "remove-")) and re.fullmatch(_CLOUD_CMDLET, line.program):
        _read_cmdlet(line.program, action)
    elif is_known_loss(line) if is_provider else removals.loses_data(line):
        action.destroys.append(f"runs `{line}`")
    elif is_provider:
        providers.read(line, action)
    else:
        providers.read_unlisted(line, action)


def _read_cmdlet(name: str, action: Action) -> None:
    """PowerShell's cloud modules: New-EC2Instance, Remove-AzResourceGroup."""
    verb, *words = nouns.words_of(name)
    if verb == "remove" and not nouns.is_trivial(words):
        action.destroys.append(f"runs {name}")
    elif verb == "new" and not nouns.is_free("", words):
        action.unseen.append(f"{name} starts something that the rate card does not price.")
