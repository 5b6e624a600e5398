"""Storing and issuing links."""

from onetime.delivery.pace import Pace
from onetime.links.issuer import LinkIssuer
from onetime.links.store import LinkStore
from onetime.wiring.stack import once, policy, root_key, table


@once
def link_store() -> LinkStore:
    return LinkStore(table(), root_key())


@once
def link_issuer() -> LinkIssuer:
    return LinkIssuer(
        store=link_store(), pace=Pace(table()), policy=policy().links, root=root_key()
    )
