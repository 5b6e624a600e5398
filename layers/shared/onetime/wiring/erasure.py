"""Erasing an address. Like the lookup, it builds the stores itself."""

from onetime.links.store import LinkStore
from onetime.outbox.job_store import JobStore
from onetime.support.erasure import Eraser
from onetime.wiring.account_store import account_store
from onetime.wiring.addresses import addresses
from onetime.wiring.directory import account_directory
from onetime.wiring.lists import lists
from onetime.wiring.stack import clock, once, policy, replays, root_key, table


@once
def eraser() -> Eraser:
    return Eraser(
        directory=account_directory(),
        accounts=account_store(),
        links=LinkStore(table(), root_key()),
        jobs=JobStore(table()),
        lists=lists(),
        addresses=addresses(),
        replays=replays(),
        table=table(),
        policy=policy().codes,
        root=root_key(),
        clock=clock(),
    )
