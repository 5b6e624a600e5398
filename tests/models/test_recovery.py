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
failed_logins_per_login = {{ limit = 99, with_captcha = 99 }}
"""


@dataclass
class Temporary:
    digits: str
    issued_at: int
    failures: int = 0


class Recovery(Machine):
    def __init__(self):
        super().__init__()
        self.app.account()
        self.password, self.temporary, self.limited = PASSWORD, None, None
        self.known, self.texted_at = [PASSWORD], []

    @rule(seconds=sampled_from([59, 60, 600, 86340, 86400]))
    def time_passes(self, seconds):
        self.app.advance(seconds)

    @rule(provider=sampled_from(["ok", "ok", "refuse", "timeout"]))
    def ask(self, provider):
        self.app.advance(31)  # A shorter wait for the number's window postpones a job.
        recent = [at for at in self.texted_at if at > self.now - 600]
        if len(recent) == 3 and recent[0] + 600 - self.now <= 30:
            return
        self.app.faults["sms"] = provider
        self.app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
        self.app.drain()

        too_soon = self.temporary and self.now < self.temporary.issued_at + 60
        if provider != "refuse" and not too_soon and len(recent) < 3:
            self.temporary = Temporary(self.app.code(), self.now)
            self.known.append(self.temporary.digits)
            self.texted_at.append(self.now)
            if provider == "ok" and "on_issue" in self.policy.read_text():
                self.password = None
        assert len(self.app.messages(PHONE)) == len(self.texted_at)

    @rule(which=sampled_from([0, -1, -1, -2, None]))
    def log_in(self, which):
        typed = "00000" if which is None else self.known[max(which, -len(self.known))]
        reply, temporary = self.app.log_in(typed), self.temporary
        alive = temporary and temporary.failures < 5 and self.now < temporary.issued_at + 86400

        if typed == self.password:
            assert reply["must_change_password"] is False
        elif alive and typed == temporary.digits:
            assert reply["must_change_password"] is True
            self.password, self.limited = None, (reply, self.now + 900)
        else:
            assert reply.outcome == "INVALID_CREDENTIALS"
            if alive:
                temporary.failures += 1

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


@pytest.mark.parametrize("revoke", ["on_use", "on_issue"])
@pytest.mark.parametrize("examples", QUICK_AND_THOROUGH)
def test_recovery_behaves_like_its_model(examples, revoke, tmp_path):
    (tmp_path / "policy.toml").write_text(POLICY.format(revoke))

    Recovery.run(examples, tmp_path / "policy.toml")
