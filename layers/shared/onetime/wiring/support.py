"""The lookup, which reads every feature's store."""

from onetime.support.lookup import Lookup
from onetime.wiring.addresses import addresses
from onetime.wiring.checking import code_store
from onetime.wiring.delivery import history
from onetime.wiring.links import link_store
from onetime.wiring.redeem import redeem_store
from onetime.wiring.sessions import account_store
from onetime.wiring.stack import clock, once, policy, root_key


@once
def lookup() -> Lookup:
    return Lookup(
        accounts=account_store(),
        codes=code_store(),
        links=link_store(),
        redeem=redeem_store(),
        history=history(),
        addresses=addresses(),
        policy=policy().codes,
        recovery=policy().recovery,
        root=root_key(),
        clock=clock(),
    )
