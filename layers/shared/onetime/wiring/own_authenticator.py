"""The authenticator app on a session's own account."""

from onetime.accounts.own_authenticator import OwnAuthenticator
from onetime.accounts.owner_check import OwnerCheck
from onetime.wiring.account_store import account_store
from onetime.wiring.accounts import account_proofs, password_check, second_factor
from onetime.wiring.authenticators import authenticator_judge, enroller
from onetime.wiring.captcha import gate
from onetime.wiring.sessions import devices, sessions
from onetime.wiring.stack import clock, once


@once
def own_authenticator() -> OwnAuthenticator:
    return OwnAuthenticator(
        accounts=account_store(),
        sessions=sessions(),
        devices=devices(),
        owner=OwnerCheck(password_check(), account_proofs()),
        proofs=account_proofs(),
        second_factor=second_factor(),
        judge=authenticator_judge(),
        enroller=enroller(),
        gate=gate(),
        clock=clock(),
    )
