"""Logging in."""

from onetime.accounts.login import LoginFlow
from onetime.accounts.login_ending import LoginEnding
from onetime.accounts.moved_numbers import MovedNumbers
from onetime.accounts.proof_login import ProofLogin
from onetime.accounts.temporary_login import TemporaryLogin
from onetime.wiring.abuse import attempts, refusals
from onetime.wiring.account_store import account_store
from onetime.wiring.accounts import account_proofs, password_check, second_factor
from onetime.wiring.captcha import gate
from onetime.wiring.sessions import devices, sessions
from onetime.wiring.stack import clock, once, policy, root_key, settings, table


@once
def login_flow() -> LoginFlow:
    ending = LoginEnding(account_store(), sessions(), second_factor(), table())
    temporary = TemporaryLogin(
        accounts=account_store(),
        sessions=sessions(),
        ending=ending,
        policy=policy().recovery,
        root=root_key(),
        clock=clock(),
    )
    by_proof = ProofLogin(
        accounts=account_store(),
        devices=devices(),
        moved=MovedNumbers(account_store(), table(), root_key()),
        proofs=account_proofs(),
        ending=ending,
        refusals=refusals(),
        sign_up_open=settings().public_sign_up,
        clock=clock(),
    )
    return LoginFlow(
        accounts=account_store(),
        sessions=sessions(),
        devices=devices(),
        password=password_check(),
        temporary=temporary,
        by_proof=by_proof,
        ending=ending,
        gate=gate(),
        attempts=attempts(),
        refusals=refusals(),
    )
