"""HTTP requests that delete stored data on another machine, or rent one."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from truerun.gate.action import Action

_METHODS = ("DELETE", "GET", "HEAD", "PATCH", "POST", "PUT")
_BODY_OPTIONS = frozenset({"-d", "--data", "--data-binary", "--data-raw", "--json", "--post-data"})
_RENTING_HOSTS = (
    *("api.digitalocean.com", "api.hetzner.cloud", "api.linode.com", "api.vultr.com", "api.scaleway.com", "runpod.io"),
    *("compute.googleapis.com", "management.azure.com", "cloud.lambdalabs.com", "cloud.lambda.ai", "api.machines.dev"),
)
_LOCAL_ENDINGS = (".localhost", ".test", "host.docker.internal")
_DELETING_ENDS = ("_delete_by_query", "delete_series", "terminate")


def read_command(words: list[str], action: Action) -> None:
    """curl, wget, HTTPie, `gh api` and `az rest`."""
    named = (word.upper().removeprefix("-X").rpartition("=")[2] for word in words)
    implied = "GET" if _BODY_OPTIONS.isdisjoint(words) else "POST"
    method = next((word for word in named if word in _METHODS), implied)
    if method in ("GET", "HEAD") or "--offline" in words:
        return
    urls = [word for word in words if word.startswith(("http://", "https://"))]
    if words[0] == "gh":
        # Below repos/OWNER/NAME lie labels, runs and the like.
        urls += [f"https://api.github.com/{word.lstrip('/')}" for word in words if 0 < word.strip("/").count("/") < 3]
    for url in urls:
        read_request(method, url, action)


def read_request(method: str, url: str, action: Action) -> None:
    from truerun.gate.understand import nouns
    from truerun.gate.understand.wording import subjects

    host, _, path = url.partition("://")[2].partition("/")
    parts = [part for part in path.partition("?")[0].split("/") if part]
    # A name without a dot is a neighbour in a compose file, or this machine.
    if host.startswith(("127.", "0.0.0.0")) or "." not in host or host.partition(":")[0].endswith(_LOCAL_ENDINGS):
        return
    ending = subjects(*parts[-2:])
    is_setting = bool(ending & (nouns.SETTINGS | {"branch", "build", "cache", "job", "run"}))
    if method == "DELETE":
        action.destroys += [] if is_setting else [f"sends DELETE to {url}"]
    elif "".join(parts[-1:]) in _DELETING_ENDS:
        action.destroys.append(f"sends {method} to {url}")
    elif host.endswith(_RENTING_HOSTS) and ending & nouns.BILLED and not is_setting:
        action.unseen.append(f"A {method} to {url} may start something that the rate card does not price.")
