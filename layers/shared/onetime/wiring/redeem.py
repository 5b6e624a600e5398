"""Campaigns and their codes."""

from onetime.redeem.campaigns import Campaigns
from onetime.redeem.issuing import CodeIssuer
from onetime.redeem.spaces import CodeSpaces
from onetime.wiring.ledger import redeem_store
from onetime.wiring.lists import lists
from onetime.wiring.stack import clock, once, policy, replays, root_key, table


@once
def code_spaces() -> CodeSpaces:
    return CodeSpaces(redeem_store(), table())


@once
def campaigns() -> Campaigns:
    return Campaigns(
        store=redeem_store(),
        spaces=code_spaces(),
        lists=lists(),
        replays=replays(),
        table=table(),
        clock=clock(),
    )


@once
def code_issuer() -> CodeIssuer:
    return CodeIssuer(
        store=redeem_store(),
        spaces=code_spaces(),
        table=table(),
        policy=policy().redeem,
        root=root_key(),
        clock=clock(),
    )
