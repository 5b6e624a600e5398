"""Links, and those that a team asks for."""

from onetime.delivery.pace import Pace
from onetime.links.issuer import LinkIssuer
from onetime.links.store import LinkStore
from onetime.links.team_links import TeamLinks
from onetime.wiring.abuse import message_guard
from onetime.wiring.delivery import destinations
from onetime.wiring.stack import clock, once, policy, root_key, settings, table


@once
def link_store() -> LinkStore:
    return LinkStore(table(), root_key())


@once
def link_issuer() -> LinkIssuer:
    return LinkIssuer(
        store=link_store(), pace=Pace(table()), policy=policy().links, root=root_key()
    )


@once
def team_links() -> TeamLinks:
    return TeamLinks(
        issuer=link_issuer(),
        table=table(),
        destinations=destinations(),
        guard=message_guard(),
        policy=policy().links,
        allowed_origins=settings().allowed_origins,
        root=root_key(),
        clock=clock(),
    )
