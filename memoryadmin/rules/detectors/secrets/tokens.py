"""Keys and passwords that their own form gives away, with no cue."""

import re
from collections.abc import Iterator

from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.secrets.words import MASK
from memoryadmin.rules.detectors.signals import Signal

_VENDOR = lazy.regex(
    r"""(?<![A-Za-z0-9_-])(?:
      (?:sk|xai|gsk|pplx|tvly|nvapi|glpat|glrt|gldt|pypi|lsv2|pcsk|GOCSPX|xapp|xox[a-z])[-_][\w-]{16,}+
    | (?:rk_live|rk_test|whsec|gh[pousr]|github_pat|hf|npm|r8|do[por]_v1|shp(?:at|ss|ca|pa)|lin_api|ntn|secret|sbp
        |dckr_pat|glsa|sntry[su]|figd|y[0-3])_[\w-]{16,}+
    | (?:live|test)_(?=[a-z0-9_-]{0,30}[A-Z])[\w-]{40,}+  # YooKassa
    | (?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])
    | (?:AIza|AQVN|ATATT|dapi|sq0(?:atp|csp)-|key-(?=[0-9a-f]{32})|PMAK-|EAA[A-Z])[\w=-]{28,}+
    | (?:SG|ya29|vk1\.a|t1|hvs|sl)\.[\w-]{16,}+(?>(?:\.[\w-]++)*)
    | (?:bot)?\d{6,12}:[\w-]{30,}+                        # Telegram
    | [MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}+            # Discord
    | [0-9a-f]{32}-us\d{1,2}                              # Mailchimp
    | eyJ[\w-]{8,}+\.[\w-]{2,}+(?:\.[\w-]++){0,3}         # JWT
    )""",
    re.VERBOSE | re.ASCII,
)
_WEBHOOK = lazy.regex(r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,}+)")
# A block that was cut short ends where the Base64 does.
_PRIVATE_KEY = lazy.regex(
    r"""-----BEGIN[ A-Z0-9]{0,20}PRIVATE\ KEY(?:\ BLOCK)?-----
    (?: (?>(?:[^-]|-(?!----)){16,20000}) -----END[ A-Z0-9]{0,30}-----
      | (?>(?:(?>(?:\s|\\[rn])*)[A-Za-z0-9+/=]{16,}+)+) )""",
    re.VERBOSE,
)
_IN_ADDRESS = lazy.regex(r"://[^\s:/@]{0,64}+:([^\s/]{1,128})@[\w\[]")
_IN_COMMAND = lazy.regex(
    r"""(?:\bcurl\b[^\n]{0,200}?\s(?:-u|--user)\s["']?[^\s:]{1,64}+:|\bmysql\w{0,5}\s[^\n]{0,100}?(?<=\s)-p|\bsshpass\s-p\s?)
    ["']?([^\s"']{3,128}+)""",
    re.VERBOSE,
)
_STAND_IN = lazy.regex(
    r"""
      [<{\[%]{1,2}[^\W\d]{1,40}(?:[ .-][^\W\d]{0,40}){0,3}(?:[>}\]%]|\Z) | \$[{(] | \$[A-Z_]{1,60}\Z
    | (?i:your)[_-] | .{0,40}(?:\.\.\.|…|[_-](?i:here)\Z)
    """,
    re.VERBOSE,
)
_RUN = lazy.regex(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")


def find(text: str) -> Iterator[Signal]:
    for match in _VENDOR.finditer(text):
        if looks_random(match.group()) or match.group().startswith(("AKIA", "ASIA", "eyJ")):
            yield Signal(*match.span(), "token")
    if "-----" in text:
        yield from (Signal(*match.span(), "private_key") for match in _PRIVATE_KEY.finditer(text))
    if "://" in text:
        yield from (Signal(*match.span(1), "token") for match in _WEBHOOK.finditer(text))
        yield from _passwords(_IN_ADDRESS, text)
    if " -" in text:
        yield from _passwords(_IN_COMMAND, text)


def is_stand_in(value: str) -> bool:
    """A mask, a variable or a manual's `<your key>`."""
    return bool(_STAND_IN.match(value) or (MASK.search(value) and not looks_random(MASK.sub("", value), runs=8)))


def looks_random(value: str, runs: int = 3) -> bool:
    """Whether some stretch keeps switching between digits, capitals and small letters, as words and names do not."""
    return any(
        len(found := _RUN.findall(part)) >= runs and (len(part) / len(found) < 4 or not part.isalpha())
        for part in re.split(r"[-_./:]", value)
    )


def _passwords(pattern: re.Pattern[str], text: str) -> Iterator[Signal]:
    for match in pattern.finditer(text):
        if not is_stand_in(match[1]) and match[1].lower() not in ("password", "pass", "пароль"):
            yield Signal(*match.span(1), "password")
