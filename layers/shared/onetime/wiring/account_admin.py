"""What the backend does to accounts."""

from onetime.accounts.admin import AccountAdmin
from onetime.accounts.creating import AccountCreator
from onetime.links.store import LinkStore
from onetime.wiring.account_store import account_store
from onetime.wiring.accounts import passwords
from onetime.wiring.addresses import addresses
from onetime.wiring.delivery import destinations
from onetime.wiring.stack import clock, once, policy, replays, root_key, table


@once
def account_admin() -> AccountAdmin:
    return AccountAdmin(
        accounts=account_store(),
        link_store=LinkStore(table(), root_key()),
        replays=replays(),
        addresses=addresses(),
        destinations=destinations(),
        links=policy().links,
        root=root_key(),
        clock=clock(),
    )


@once
def account_creator() -> AccountCreator:
    return AccountCreator(
        admin=account_admin(),
        accounts=account_store(),
        replays=replays(),
        passwords=passwords(),
        table=table(),
        root=root_key(),
        clock=clock(),
    )
