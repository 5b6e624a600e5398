"""What counts as one source of requests."""

from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address


def source_named(text: str) -> str:
    """Raises ValueError for a text that is not one IP address."""
    address = ip_named(text)
    # One subscriber has at least a /64, and can use any address in it.
    return str(address if address.version == 4 else IPv6Network((int(address), 64), strict=False))


def network_of(source: str) -> str:
    """Widen an IPv6 source to its /56, which is what a home connection is usually given."""
    return str(IPv6Network(source).supernet(new_prefix=56)) if source.endswith("/64") else source


def ip_named(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text.strip())
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
