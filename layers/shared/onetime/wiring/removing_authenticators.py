"""Removing an authenticator app for the backend."""

from onetime.accounts.removing_authenticators import AuthenticatorRemover
from onetime.wiring.account_admin import account_admin
from onetime.wiring.authenticators import subject_authenticators
from onetime.wiring.stack import once


@once
def authenticator_remover() -> AuthenticatorRemover:
    return AuthenticatorRemover(subject_authenticators(), account_admin())
