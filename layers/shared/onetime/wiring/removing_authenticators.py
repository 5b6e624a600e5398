"""Removing an authenticator app for the backend."""

from onetime.accounts.removing_authenticators import AuthenticatorRemover
from onetime.wiring.account_store import account_store
from onetime.wiring.authenticators import subject_authenticators
from onetime.wiring.stack import once


@once
def authenticator_remover() -> AuthenticatorRemover:
    return AuthenticatorRemover(subject_authenticators(), account_store())
