"""URL canonicalization. Stored blocking keys depend on its output."""

import re
from urllib.parse import unquote

_WEB_URL = re.compile(
    r"\s*https?://(?:www\.|m\.|amp\.)?([^/?#]+)([^?#]*)\??([^#]*)#?(.*)", re.I | re.S
)
_TRACKING_PARAMETER = re.compile(
    r"(?:utm_|mc_|at_|ns_|pk_|mtm_|_hs|wt[._]|tk\.)[^=]*(?:=.*)?"
    r"|(?:\w{1,3}clid|[gw]braid|igshid|mkt_tok|_ga|_gl|cmp|cmpid|icid|[mno]cid|smid|smtyp|xtor|ito"
    r"|ref_src|referrer|emc|traffic_source)=.*"
    # These can also identify the article, so they are kept if the value looks like an id.
    r"|(?:ref|source|src|via|from|partner|rss|feed|amp)(?:=(?:1?|\D+|.*(?:rss|feed).*))?",
    re.I | re.S,
)


def canonicalize_url(url: str | None) -> str:
    """Strip the scheme and tracking parameters. Return "" for a home page or a non-HTTP URL."""
    match = _WEB_URL.match(url or "")
    if not match:
        return ""
    host, path, query, fragment = (part.strip() for part in match.groups())
    path = unquote(path).rstrip("/").removesuffix("/amp")
    # The fragment is kept, since some sites put a day's articles on one page.
    parts = [*sorted(query.replace("&amp;", "&").split("&")), "#", *fragment.split("&")]
    suffix = "&".join(part for part in parts if part and not _TRACKING_PARAMETER.fullmatch(part))
    if not path and suffix == "#":
        return ""
    return f"{host.lower()}{path}?{suffix}"
