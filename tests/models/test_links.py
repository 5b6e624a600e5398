from dataclasses import dataclass

import pytest
from hypothesis.stateful import precondition, rule
from hypothesis.strategies import integers, sampled_from

from tests.models.machine import QUICK_AND_THOROUGH, Machine

GRACE = 90


@dataclass
class Link:
    created: object
    token: str
    subject: str
    asked_at: int
    works_until: int


class Links(Machine):
    def __init__(self):
        super().__init__()
        self.links, self.confirmed = [], []

    @rule(seconds=sampled_from([1, 30, 59, 60, 89, 3600, 86340]))
    def time_passes(self, seconds):
        self.app.advance(seconds)

    @rule(subject=sampled_from(["a", "a", "b"]), provider=sampled_from(["ok", "ok", "refuse"]))
    def ask(self, subject, provider):
        self.app.faults["email"] = provider
        reply = self.app.link(subject=subject)
        self.app.drain()

        times = [link.asked_at for link in self.links]
        free_at = max(
            [self.now, *(at + 60 for at in times[-1:]), *(at + 3600 for at in times[-5:-4])]
        )
        if free_at > self.now:
            assert reply["retry_after"] == free_at - self.now
        elif provider == "ok":
            self.end(subject, at=self.now + GRACE)
            self.links.append(Link(reply, self.app.token(), subject, self.now, self.now + 86400))
        assert len(self.app.messages()) == len(self.links)

    @precondition(lambda self: self.links)
    @rule(age=integers(0, 2))
    def confirm(self, age):
        link = self.links[-1 - min(age, len(self.links) - 1)]
        works = link.works_until > self.now

        assert (self.app.link_status(link.created) == "pending") == works
        assert (self.app.confirm(link.token).status == 200) == works
        if works:
            self.end(link.subject, at=self.now)
            self.confirmed.append(link.created["link_id"])
        assert [event["link_id"] for event in self.app.events("link.confirmed")] == self.confirmed

    def end(self, subject, at):
        for link in self.links:
            if link.subject == subject:
                link.works_until = min(link.works_until, at)


@pytest.mark.parametrize("examples", QUICK_AND_THOROUGH)
def test_links_behave_like_their_model(examples, tmp_path):
    (tmp_path / "policy.toml").write_text(f"[links]\ngrace = {GRACE}")

    Links.run(examples, tmp_path / "policy.toml")
