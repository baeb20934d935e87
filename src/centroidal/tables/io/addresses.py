"""A database's URL as a path that holds no password, so that no message, title or file name can show one."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

from centroidal.errors import InputError

_URL = re.compile(r"\s*(?:jdbc:)?(?P<scheme>[a-z][a-z0-9]+)(?:\+\w+)?://(?P<rest>.*)", re.IGNORECASE | re.DOTALL)
# What a Path leaves of a URL, and settings such as "host=db password=x".
_HAS_SECRET = re.compile(r"^\s*[\w+:]{2,}:/.*[@:]|(?:^|[\s;?&])(?:password|pwd)\s*=", re.IGNORECASE | re.DOTALL)
_HOST = r"(?:\[[0-9a-fA-F:.]+\]|[\w.%-]*)(?::[0-9]{1,5})?"
_PARTS = re.compile(
    rf"(?:(?P<user>[^:/?]*)(?::(?P<password>[^/?]*))?@)?(?P<hosts>{_HOST}(?:,{_HOST})*)"
    r"(?P<database>/[^?@]*)?(?:\?(?P<settings>\w+=[^&@]*(?:&\w+=[^&@]*)*))?"
)
_FORMS = "postgresql://user@host:5432/database or sqlite:///file.db"


class ServerPath(type(Path())):  # type: ignore[misc]
    """Reads as postgresql:/shop, and is no file. Only its `url` is whole."""

    url: str
    passwords: list[str]


def as_path(source: str | os.PathLike[str]) -> Path:
    """The URL of an SQLite database gives its file, and that of a server a `ServerPath`."""
    if isinstance(source, ServerPath):
        return source
    text = os.fspath(source)
    if (found := _URL.fullmatch(text)) is None:
        if _HAS_SECRET.search(text) and not os.path.lexists(text):
            raise InputError(f"That is no file. Give a database as a URL, in plain text: {_FORMS}.")
        return Path(text)
    scheme = found["scheme"].lower()
    if scheme == "sqlite" and found["rest"].startswith("/"):
        return as_path(found["rest"][1:])
    if scheme not in ("postgres", "postgresql"):
        raise InputError(f"Cannot read from this {scheme}:// address. Give a file, or a database as {_FORMS}.")
    return _server_path(found["rest"].rstrip())


def _server_path(rest: str) -> ServerPath:
    # Where the password's end is in doubt, a part of it would be taken for a host, and be looked up and quoted.
    if (parts := _PARTS.fullmatch(rest)) is None:
        raise InputError(
            "Cannot read the database's URL. Write it as postgresql://user:password@host:5432/database, with %40 for @,"
            " %2F for /, %3F for ? and %26 for & in a password. Or leave the password out, and set PGPASSWORD."
        )
    user, password = unquote(parts["user"] or ""), unquote(parts["password"] or "")
    login = quote(user, safe="") + (f":{quote(password, safe='')}" if password else "")
    path = ServerPath("postgresql:", re.sub(r"\W+", "_", unquote(parts["database"] or "")[1:]) or "query")
    path.url = f"postgresql://{login}{'@' if login else ''}{rest[parts.start('hosts') :]}"
    settings = re.findall(r"password=([^&]+)", parts["settings"] or "")
    path.passwords = [own for own in (password, *settings, *map(unquote, settings)) if own]
    return path
