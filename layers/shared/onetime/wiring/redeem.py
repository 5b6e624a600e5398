"""Campaigns and their codes."""

from onetime.redeem.campaigns import Campaigns
from onetime.redeem.guessing import GuessGuard
from onetime.redeem.issuing import CodeIssuer
from onetime.redeem.redeeming import Redeemer
from onetime.redeem.store import RedeemStore
from onetime.wiring.abuse import attempts, limiter
from onetime.wiring.captcha import gate
from onetime.wiring.stack import clock, once, policy, root_key, table


@once
def redeem_store() -> RedeemStore:
    return RedeemStore(table(), root_key())


@once
def campaigns() -> Campaigns:
    return Campaigns(redeem_store(), table(), clock())


@once
def code_issuer() -> CodeIssuer:
    return CodeIssuer(
        store=redeem_store(), table=table(), policy=policy().redeem, root=root_key(), clock=clock()
    )


@once
def redeemer() -> Redeemer:
    return Redeemer(
        store=redeem_store(),
        table=table(),
        gate=gate(),
        attempts=attempts(),
        guard=GuessGuard(limiter(), policy().limits),
        root=root_key(),
        clock=clock(),
    )
