"""Redeeming and previewing, apart from campaigns, so that these load nothing for drawing codes."""

from onetime.redeem.guessing import GuessGuard
from onetime.redeem.redeeming import Redeemer
from onetime.wiring.abuse import attempts, windows
from onetime.wiring.captcha import gate
from onetime.wiring.ledger import ledger, redeem_store
from onetime.wiring.stack import clock, once, root_key, table


@once
def redeemer() -> Redeemer:
    return Redeemer(
        store=redeem_store(),
        ledger=ledger(),
        gate=gate(),
        attempts=attempts(),
        guard=GuessGuard(windows(), table(), clock()),
        root=root_key(),
        clock=clock(),
    )
