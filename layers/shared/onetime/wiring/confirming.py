"""Confirming links of every kind."""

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
from onetime.links.state import Kind
from onetime.wiring.account_store import account_store
from onetime.wiring.accounts import password_check, passwords
from onetime.wiring.links import link_store
from onetime.wiring.sessions import devices, sessions
from onetime.wiring.stack import clock, once, policy, root_key, settings, table


@once
def link_confirmer() -> LinkConfirmer:
    last_step = PasswordStep(devices(), policy().accounts.min_password_length)
    reset = ResetPassword(last_step, root_key())
    actions: dict[Kind, LinkAction] = {
        "team": RecordTeamEvent(),
        "sign_up": MakeAccount(last_step, sign_up_open=settings().public_sign_up),
        "activation": ActivateAccount(last_step, root_key()),
        "reset": reset,
        "provisional_reset": reset,
        "take_back": reset,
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
