"""The links that a team asks for."""

from onetime.links.team_links import TeamLinks
from onetime.wiring.delivery import admission
from onetime.wiring.links import link_issuer
from onetime.wiring.stack import clock, once, policy, root_key, settings, table


@once
def team_links() -> TeamLinks:
    return TeamLinks(
        issuer=link_issuer(),
        table=table(),
        admission=admission(),
        policy=policy().links,
        allowed_origins=settings().allowed_origins,
        root=root_key(),
        clock=clock(),
    )
