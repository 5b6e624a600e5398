"""Faults that the properties exist to find, put back in to show that they do."""

from onetime.accounts.account import Account, Ends
from onetime.accounts.management import owner_check
from onetime.accounts.management.own_passkeys import OwnPasskeys
from onetime.accounts.recovery.temporary_sender import TemporaryPasswordSender
from onetime.accounts.store import AccountStore
from onetime.codes.state import lane_key
from onetime.codes.store import CodeStore
from onetime.core.building import built
from onetime.outbox.jobs import JobDroppedError
from onetime.storage.table import Table
from onetime.storage.writes import Update


def a_link_for_a_new_address_ends_only_when_the_next_is_mailed(monkeypatch):
    monkeypatch.setattr(Account, "link_epoch", lambda self, kind: self.epoch + self.email_changes)


def recovery_shares_the_numbers_window_with_codes(monkeypatch):
    take_turn = TemporaryPasswordSender._take_turn

    def take_a_slot_too(self, job, account):
        number, now = job.data.phone, self.clock.now()
        sends = built(CodeStore).read(number, "public").sends
        if sum(at > now - 600 for at in sends) >= 3:
            raise JobDroppedError("send_window")
        turn = take_turn(self, job, account)
        slot = Update(lane_key(number, "public"), "SET #sends = :s", values={"s": [now, *sends]})
        built(Table).update(slot)
        return turn

    monkeypatch.setattr(TemporaryPasswordSender, "_take_turn", take_a_slot_too)


def five_failures_end_every_temporary_password(monkeypatch):
    monkeypatch.setattr(TemporaryPasswordSender, "_is_guessed_at", lambda self, account: False)


def a_reset_keeps_the_thiefs_phone(monkeypatch):
    taken_back = Account.taken_back
    monkeypatch.setattr(
        Account,
        "taken_back",
        lambda self, chosen: taken_back(self.but(replaced_phone=None), chosen),
    )


def every_change_of_password_ends_recovery(monkeypatch):
    monkeypatch.setattr(
        Account,
        "with_password",
        lambda self, chosen: self.ending(Ends.RECOVERY).but(password_hash=chosen),
    )


def a_login_proof_outlives_a_reset(monkeypatch):
    monkeypatch.setattr(AccountStore, "_ending_login_codes", lambda self, *accounts: [])


def any_address_of_the_account_adds_a_passkey(monkeypatch):
    offer = OwnPasskeys.offer

    def unchecked(self, request, caller):
        with monkeypatch.context() as patches:
            patches.setattr(owner_check, "require_settled", lambda account, proven: None)
            return offer(self, request, caller)

    monkeypatch.setattr(OwnPasskeys, "offer", unchecked)
