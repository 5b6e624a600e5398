"""Campaigns and their codes."""

from onetime.redeem.campaigns import Campaigns
from onetime.redeem.guessing import GuessGuard
from onetime.redeem.issuing import CodeIssuer
from onetime.redeem.redeeming import Redeemer
from onetime.redeem.spaces import CodeSpaces
from onetime.wiring.abuse import attempts, limiter
from onetime.wiring.captcha import gate
from onetime.wiring.ledger import ledger, redeem_store
from onetime.wiring.lists import lists
from onetime.wiring.stack import clock, once, policy, root_key, table


@once
def code_spaces() -> CodeSpaces:
    return CodeSpaces(redeem_store(), table())


@once
def campaigns() -> Campaigns:
    return Campaigns(
        store=redeem_store(), spaces=code_spaces(), lists=lists(), table=table(), clock=clock()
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


@once
def redeemer() -> Redeemer:
    return Redeemer(
        store=redeem_store(),
        ledger=ledger(),
        gate=gate(),
        attempts=attempts(),
        guard=GuessGuard(limiter(), policy().limits),
        root=root_key(),
        clock=clock(),
    )
