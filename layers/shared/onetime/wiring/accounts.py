"""Logging in, changing accounts, and confirming their links."""

from onetime.accounts.admin import AccountAdmin
from onetime.accounts.confirm import LinkConfirmer
from onetime.accounts.link_actions import (
    ActivateAccount,
    LinkAction,
    MakeAccount,
    MoveToNewEmail,
    PasswordStep,
    RecordTeamEvent,
    ResetPassword,
)
from onetime.accounts.login import LoginFlow
from onetime.accounts.own_authenticator import OwnAuthenticator
from onetime.accounts.owner_check import OwnerCheck
from onetime.accounts.password_check import PasswordCheck
from onetime.accounts.password_rules import require_strong
from onetime.accounts.passwords import Passwords
from onetime.accounts.proof_login import ProofLogin
from onetime.accounts.proofs import AccountProofs
from onetime.accounts.removing_authenticators import AuthenticatorRemover
from onetime.accounts.second_factor import SecondFactor
from onetime.accounts.self_service import SelfService
from onetime.accounts.temporary_login import TemporaryLogin
from onetime.links.state import Kind
from onetime.wiring.abuse import attempts, message_guard
from onetime.wiring.addresses import addresses
from onetime.wiring.authenticators import authenticator_judge, enroller, subject_authenticators
from onetime.wiring.captcha import gate
from onetime.wiring.delivery import destinations
from onetime.wiring.links import link_store
from onetime.wiring.sessions import account_store, devices, sessions
from onetime.wiring.stack import clock, once, policy, root_key, settings, table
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


@once
def login_flow() -> LoginFlow:
    temporary = TemporaryLogin(
        accounts=account_store(),
        sessions=sessions(),
        second_factor=second_factor(),
        policy=policy().recovery,
        root=root_key(),
        clock=clock(),
    )
    by_proof = ProofLogin(
        accounts=account_store(),
        sessions=sessions(),
        devices=devices(),
        proofs=account_proofs(),
        second_factor=second_factor(),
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
        second_factor=second_factor(),
        gate=gate(),
        attempts=attempts(),
        table=table(),
    )


@once
def self_service() -> SelfService:
    return SelfService(
        accounts=account_store(),
        sessions=sessions(),
        devices=devices(),
        owner=OwnerCheck(password_check(), account_proofs()),
        passwords=passwords(),
        proofs=account_proofs(),
        destinations=destinations(),
        guard=message_guard(),
        links=policy().links,
        clock=clock(),
    )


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


@once
def authenticator_remover() -> AuthenticatorRemover:
    return AuthenticatorRemover(subject_authenticators(), account_store())


@once
def account_admin() -> AccountAdmin:
    return AccountAdmin(
        accounts=account_store(),
        passwords=passwords(),
        addresses=addresses(),
        destinations=destinations(),
        links=policy().links,
        root=root_key(),
        clock=clock(),
    )


@once
def link_confirmer() -> LinkConfirmer:
    last_step = PasswordStep(devices(), policy().accounts.min_password_length)
    actions: dict[Kind, LinkAction] = {
        "team": RecordTeamEvent(),
        "sign_up": MakeAccount(last_step, sign_up_open=settings().public_sign_up),
        "activation": ActivateAccount(last_step, root_key()),
        "reset": ResetPassword(last_step, root_key()),
        "change_email": MoveToNewEmail(sessions(), root_key()),
    }
    return LinkConfirmer(
        actions=actions,
        links=link_store(),
        accounts=account_store(),
        sessions=sessions(),
        devices=devices(),
        password_check=password_check(),
        passwords=passwords(),
        table=table(),
        root=root_key(),
        clock=clock(),
    )


def warm_up_password_rules() -> None:
    """Load the word lists, in the functions that take a new password."""
    require_strong("some words to judge", [], "", min_length=0)
