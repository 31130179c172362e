"""Which addresses a model may reach. A name is resolved once, and the connection goes to what was checked."""

import socket
from collections.abc import Collection, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit

from sennit.errors import ToolError

Allowed = Collection[tuple[str, int | None]]
"""Hosts that need not be public, each with the one port that is meant, if any."""

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Some versions of Python count these as global. The last is Azure's platform address.
_SPECIAL = [
    ip_network(each)
    for each in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20", "168.63.129.16/32")
]


def allowed_host(entry: str) -> tuple[str, int | None]:
    """Reads `host` or `host:port`."""
    try:
        parts = urlsplit(f"//{entry}")
        if parts.hostname and parts.netloc == entry and not {"*", "@"} & set(entry):
            return parts.hostname.encode("idna").decode(), parts.port
    except ValueError:
        pass
    raise ValueError(f'allow takes hosts such as "wiki.internal" or "localhost:8080", not {entry!r}.')


def addresses_of(host: str, port: int, allowed: Allowed) -> Sequence[tuple[socket.AddressFamily, Any]]:
    """The socket addresses to try. Raises `ToolError` if any of them is off limits."""
    found = [(each[0], each[4]) for each in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    is_allowed = (host, None) in allowed or (host, port) in allowed
    if not (is_allowed or all(_is_public(ip_address(address[0])) for _, address in found)):
        other_port = f", and is not allowed on port {port}" if host in dict(allowed) else ""
        raise ToolError(
            f"Refused: {host} is not on the public internet{other_port}. "
            "Only the program's author can allow it, with http_tool(allow=[...])."
        )
    return found


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in _NAT64:
            return _is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in each for each in _SPECIAL)
