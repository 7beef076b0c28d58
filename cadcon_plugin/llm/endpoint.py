"""A server's address, parted from the credentials that may be typed in it."""

from base64 import b64encode
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import parse_qsl, quote_plus, unquote, urlsplit

from cadcon_plugin.console.errors import CadconError


@dataclass(frozen=True)
class Endpoint:
    url: str
    """With no user, password or query, and so safe to show and to save."""
    headers: dict[str, str] = field(repr=False)
    query: dict[str, str] = field(repr=False)
    secrets: list[str] = field(repr=False)

    @property
    def origin(self) -> tuple[str, str, int]:
        parts = urlsplit(self.url)
        return parts.scheme, parts.hostname or "", parts.port or {"http": 80, "https": 443}[parts.scheme]

    @property
    def is_openai(self) -> bool:
        """Its regions, such as eu.api.openai.com, count too."""
        scheme, host, port = self.origin
        return (scheme, port) == ("https", 443) and f".{host}".endswith(".api.openai.com")

    @classmethod
    def parse(cls, url: str, setting: str) -> Self:
        try:
            parts = urlsplit(url.strip())
            _ = parts.port
            usable = parts.scheme in ("http", "https") and parts.hostname and not parts.fragment
            usable = usable and "@" not in parts.path + parts.query
        except ValueError:
            usable = False
        if not usable:
            raise CadconError(
                f"{setting} is not an address such as http://localhost:8000/v1. It is not shown here, in case it holds "
                "a password. Percent-encode any / ? # or @ in a password or a query."
            ) from None
        query = dict(parse_qsl(parts.query))
        secrets = [*query.values(), *map(quote_plus, query.values())]
        headers = {}
        if parts.username or parts.password:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            token = b64encode(f"{user}:{password}".encode()).decode()
            headers["Authorization"] = f"Basic {token}"
            secrets += [token, user, password]
        host = parts.netloc.rpartition("@")[2].lower()
        return cls(f"{parts.scheme}://{host}{parts.path.rstrip('/')}", headers, query, secrets)
