from dataclasses import dataclass

import pytest
from hypothesis.stateful import precondition, rule
from hypothesis.strategies import sampled_from

from tests.models.machine import QUICK_AND_THOROUGH, Machine
from tests.support.app import PASSWORD, PHONE

POLICY = """
[recovery]
revoke_password = "{}"
[limits]
failed_logins_per_login_and_source = {{ limit = 99, with_captcha = 99 }}
failed_logins_per_device = {{ limit = 99, with_captcha = 99 }}
failed_logins_per_login = {{ limit = 99, with_captcha = 99 }}
"""


@dataclass
class Temporary:
    digits: str
    issued_at: int
    failures: int = 0
    accepted: bool = True
    used: bool = False
    place_in_run: int = 1
    """Among those that were sent one after another, and never used."""


class Recovery(Machine):
    def __init__(self):
        super().__init__()
        self.app.account()
        self.password, self.temporary, self.limited = PASSWORD, None, None
        self.known, self.texted_at = [PASSWORD], []
        self.guessed = 0

    @rule(seconds=sampled_from([59, 60, 600, 86340, 86400]))
    def time_passes(self, seconds):
        self.app.advance(seconds)

    @property
    def takes_guesses(self):
        kept = self.temporary
        has_attempts = kept and (kept.failures < 5 or len(kept.digits) == 14)
        return has_attempts and self.is_within_a_day

    @property
    def is_within_a_day(self):
        return self.now < self.temporary.issued_at + 86400

    @rule(provider=sampled_from(["ok", "ok", "refuse", "timeout"]))
    def ask(self, provider):
        recent, kept = [at for at in self.texted_at if at > self.now - 600], self.temporary
        too_soon = len(recent) == 3 or (recent and self.now < recent[-1] + 60)
        as_good_as_new = self.takes_guesses and kept.accepted and not kept.used
        as_good_as_new = as_good_as_new and (self.guessed < 5 or len(kept.digits) == 14)
        if too_soon and not as_good_as_new:
            return  # The request would wait its turn, which other tests follow.
        run = kept.place_in_run if kept and not kept.used and self.is_within_a_day else 0
        if as_good_as_new and run >= 3:
            too_soon = too_soon or self.now < kept.issued_at + min(600 << run - 3, 3 * 3600)
        self.app.faults["sms"] = provider
        self.app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
        self.app.drain()

        if provider != "refuse" and not too_soon:
            self.temporary = Temporary(
                self.app.code(), self.now, accepted=provider == "ok", place_in_run=run + 1
            )
            assert len(self.temporary.digits) == (14 if self.guessed >= 5 else 6)
            self.known.append(self.temporary.digits)
            self.texted_at.append(self.now)
            if provider == "ok" and "on_issue" in self.policy.read_text():
                self.password = None
        assert len(self.app.messages(PHONE)) == len(self.texted_at)

    @rule(which=sampled_from([0, -1, -1, -2, None, None]))
    def log_in(self, which):
        typed = "00000" if which is None else self.known[max(which, -len(self.known))]
        reply, kept = self.app.log_in(typed), self.temporary

        if typed == self.password:
            assert reply["must_change_password"] is False
        elif self.takes_guesses and typed == kept.digits and not kept.used:
            assert reply["must_change_password"] is True
            kept.used, self.limited = True, (reply, self.now + 900)
            if "on_change" not in self.policy.read_text():
                self.password = None
        else:
            assert reply.outcome == "INVALID_CREDENTIALS"
            if self.takes_guesses and typed != kept.digits:
                kept.failures += 1
                self.guessed += 1

    @precondition(lambda self: self.limited)
    @rule()
    def choose_a_password(self):
        (session, deadline), new = self.limited, f"password number {len(self.known)}"

        assert (self.app.me(session, "/password", new_password=new).status == 200) == (
            self.now < deadline
        )
        if self.now < deadline:
            self.password, self.temporary, self.limited = new, None, (session, 0)
            self.known.append(new)


@pytest.mark.parametrize("revoke", ["on_change", "on_use", "on_issue"])
@pytest.mark.parametrize("examples", QUICK_AND_THOROUGH)
def test_recovery_behaves_like_its_model(examples, revoke, tmp_path):
    (tmp_path / "policy.toml").write_text(POLICY.format(revoke))

    Recovery.run(examples, tmp_path / "policy.toml")
