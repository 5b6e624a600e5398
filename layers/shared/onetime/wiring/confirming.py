"""Confirming links."""

from onetime.accounts.confirm import LinkConfirmer
from onetime.accounts.link_actions import (
    ActivateAccount,
    LinkAction,
    MakeAccount,
    MoveToNewEmail,
    OwnerEntry,
    ResetPassword,
    TellTheTeam,
)
from onetime.links.state import Kind
from onetime.wiring.accounts import password_check, passwords
from onetime.wiring.links import link_store
from onetime.wiring.sessions import account_store, devices, sessions
from onetime.wiring.stack import clock, once, policy, root_key, settings, table


@once
def link_confirmer() -> LinkConfirmer:
    entry = OwnerEntry(devices(), policy().accounts.min_password_length)
    actions: dict[Kind, LinkAction] = {
        "team": TellTheTeam(),
        "sign_up": MakeAccount(entry, sign_up_open=settings().public_sign_up),
        "activation": ActivateAccount(entry, root_key()),
        "reset": ResetPassword(entry, root_key()),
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
