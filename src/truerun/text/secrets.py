"""Masking credentials in text that will be shared or stored."""

import re
from functools import cache, lru_cache

MASK = "[masked]"
# Compiled on first use, since most hook processes need none of them.
_compiled = cache(re.compile)

_TOKENS = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{1,50}-----|\Z)"
    r"|(?:(?<![\w-])|(?<=\\[nrt]))(?:"
    r"[spr]k[-_](?=[\w-]{0,80}[\dA-Z])[\w-]{16,}|(?:AKIA|ASIA)[0-9A-Z]{16}|gh[pousr]_\w{20,}|github_pat_\w{20,}"
    r"|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|xapp-[\w-]{10,}|AIza[\w-]{30,}|ya29\.[\w-]{20,}|pypi-[\w-]{40,}"
    r"|(?:hf|npm|gsk|r8|whsec|xai|pplx)[_-][A-Za-z0-9]{24,}|lsv2_\w{20,}|SG\.[\w-]{16,}\.[\w-]{16,}"
    r"|truerun_[a-z]{5,8}_[\da-f]{48}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"
)
# Far quicker to look for, and part of every match of the above.
_TOKEN_HINT = r"[-_.](?:[\w.-]{10}|BEGIN)|A[KS]IA|AIza"
_NAME = (
    r"(?:api[_-]?key|secret(?:[_-]?(?:access[_-]?)?key)?|passw(?:or)?d|passphrase|[_-]pwd|token"
    r"|(?:access|private|account|signing)[_-]?key|credentials?)"
)
# Group 1 of each is the label, which stays; the rest of the match is the secret.
_LABELLED = (
    r"(://[^\s/:@]{0,100}:)[^\s/]{1,200}(?=@)",
    r"(?i)(authorization\\?[\"']?\s?[:=]\s?\\?[\"']?(?:bearer |basic |token )?+|\bbearer (?=\S{16}))[\w.~+/=-]{8,}",
    r"(?i)(\b(?:set-)?cookie: )[^\s=]{1,80}=[^\r\n\"'\\]+",
    r"(hooks\.slack\.com/services/|[?&](?:sig|X-Amz-Signature)=)[\w/%+=-]{16,}",
    r"(\bcurl\b[^\n]{0,300}? (?:-u|--user) [\"']?[^\s:]{1,100}:)[^\s\"'\\]+",
    rf"(?i)({_NAME}(?:\\?[\"'])? {{0,3}}[:=] {{0,3}}\\?([\"']))(?!\$\w|\$\{{)(?:(?!\2)[^\\\n]){{4,}}",
    r"(\b[A-Z][A-Z\d_]{0,40}_(?:KEY|PASS)=[\"']?|\b[Pp]wd=|(?i:password: |aws_secret_access_key +(?=\w)))"
    r"(?![$\[{<])[^\s\"'\\;]{4,}",
    r"(\b(?:mysql\w{0,5}|mariadb|sshpass)\b[^\n]{0,200}? -p ?)(?![$-])[^\s\"\\]{4,}",
    rf"(?i)(<\w{{0,20}}{_NAME}>)[^<]{{4,200}}",
    rf"(?i)({_NAME}(?: ?= ?|: (?=\S{{0,40}}[\d_!@#%])|[\"']: ?(?=\d))|--[\w-]{{0,30}}{_NAME} )"
    r"(?![$\[{<-])[^\s\"'\\,;&]{4,}",
)
_LABEL_HINT = "key|secret|pass|pwd|token|credential|://|authoriz|bearer|cookie|curl|sig|slack|mysql|mariadb"


def mask_secrets(text: str) -> str:
    """`text` with known token shapes, and values labelled as secrets, replaced by "[masked]".

    Mask before clipping: half a key no longer looks like one.
    """
    if _compiled(_TOKEN_HINT).search(text):
        text = _compiled(_TOKENS).sub(MASK, text)
    if _compiled(_LABEL_HINT).search(text.lower()):
        for pattern in _LABELLED:
            text = _compiled(pattern).sub(rf"\g<1>{MASK}", text)
    return text


def mask_values(value: object) -> object:
    """A copy of JSON-like data with every string masked, and every string under a secret's name."""
    if isinstance(value, str):
        return mask_secrets(value)
    if isinstance(value, dict):
        masked = {}
        for key, item in value.items():
            name, is_secret = _key(key)
            masked[name] = MASK if is_secret and isinstance(item, str) else mask_values(item)
        return masked
    if isinstance(value, list | tuple):
        return [mask_values(item) for item in value]
    return value


@lru_cache(maxsize=4096)
def _key(key: object) -> tuple[object, bool]:
    return mask_values(key), _compiled(f"(?i){_NAME}$").search(str(key)) is not None
