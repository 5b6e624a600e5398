"""The changes that owners make to their accounts."""

from onetime.accounts.owner_check import OwnerCheck
from onetime.accounts.self_service import SelfService
from onetime.wiring.account_store import account_store
from onetime.wiring.accounts import account_proofs, password_check, passwords, second_factor
from onetime.wiring.captcha import gate
from onetime.wiring.delivery import admission
from onetime.wiring.sessions import devices, sessions
from onetime.wiring.stack import clock, once, policy, replays, root_key


@once
def self_service() -> SelfService:
    return SelfService(
        accounts=account_store(),
        sessions=sessions(),
        devices=devices(),
        owner=OwnerCheck(password_check(), account_proofs()),
        passwords=passwords(),
        proofs=account_proofs(),
        admission=admission(),
        gate=gate(),
        second_factor=second_factor(),
        replays=replays(),
        root=root_key(),
        links=policy().links,
        clock=clock(),
    )
