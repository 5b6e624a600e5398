"""What the flows of accounts share: passwords, proofs and the second factor."""

from onetime.accounts.password_check import PasswordCheck
from onetime.accounts.password_rules import require_strong
from onetime.accounts.passwords import Passwords
from onetime.accounts.proofs import AccountProofs
from onetime.accounts.second_factor import SecondFactor
from onetime.wiring.abuse import attempts
from onetime.wiring.account_store import account_store
from onetime.wiring.authenticators import authenticator_judge
from onetime.wiring.stack import once, policy, root_key, settings, table
from onetime.wiring.tokens import tokens


@once
def passwords() -> Passwords:
    return Passwords(
        root_key(), policy().accounts, settings().app_name, settings().password_memory_mb
    )


@once
def password_check() -> PasswordCheck:
    return PasswordCheck(passwords(), attempts(), account_store())


@once
def account_proofs() -> AccountProofs:
    return AccountProofs(tokens(), table(), policy().accounts, root_key())


@once
def second_factor() -> SecondFactor:
    return SecondFactor(authenticator_judge(), account_store())


def warm_up_password_rules() -> None:
    """Load the word lists, in the functions that take a new password."""
    require_strong("some words to judge", [], "", min_length=0)
