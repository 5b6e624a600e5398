"""What the commands say of a running stack's size, and how they raise it for a while."""

import re
import shlex

import pytest

from onetime.core.clock import DAY, HOUR
from onetime_tools.command import connection
from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import outcomes
from tests.support.command import onetime

SMALL = pytest.mark.stack(SmsPerHour="10", SmsPerDay="100")


@pytest.fixture
def stack(served, tmp_path, monkeypatch):
    """A served stack, early in a day and an hour."""
    monkeypatch.chdir(tmp_path)
    served.advance(DAY - served.stack.clock.now() % DAY)
    return served


def command(app, *arguments):
    return onetime(*arguments, "--url", app.stack.url)


def send(app, numbers, start="+82102"):
    return outcomes(app.send(f"{start}{number + 100}5678") for number in numbers)


def warnings(app):
    app.drain()
    findings = command(app, "doctor", "--json").json["findings"]
    return [f"{f['problem']} {f['remedy']}" for f in findings if f["check"] == "capacity"]


def follow(advice, *more):
    """Run the first command that a sentence names."""
    return onetime(*shlex.split(re.search(r"`onetime (.*?)`", advice)[1]), *more)


@pytest.mark.stack("[country_budgets]\nUS = { per_hour = 100, per_day = 600 }")
def test_doctor_says_how_many_people_the_stack_serves(stack):
    said = command(stack, "doctor", "--json").json["serves"]

    assert "By SMS, the stack serves 2,500 people a day, up to 500 in an hour" in said
    assert "US may have 300 people a day, up to 50 in an hour" in said
    assert said in command(stack, "doctor").output


@pytest.mark.stack(SmsPerDay="20")
def test_doctor_warns_of_a_day_that_came_near_for_a_week(stack):
    send(stack, range(7))
    assert warnings(stack) == []

    send(stack, [7])
    stack.advance(6 * DAY)
    (warning,) = warnings(stack)

    assert "8 SMS went out, and the stack is sized for 10 people a day" in warning
    assert follow(warning, "--json").json["parameters"]["SmsPerDay"] > 20
    stack.advance(DAY)
    assert warnings(stack) == []


@pytest.mark.stack(SmsPerDay="20")
def test_doctor_warns_of_a_later_country_that_came_near_its_half(stack):
    send(stack, range(200, 204), "+1212")

    (warning,) = warnings(stack)

    assert "4 SMS to US went out" in warning
    assert "US may have" in follow(warning).output


@SMALL
def test_doctor_warns_of_an_hour_that_ran_out_on_a_quiet_day(stack):
    send(stack, range(10))
    stack.advance(HOUR)

    (warning,) = warnings(stack)

    assert "a spent budget refused 2 of the requests" in warning
    assert follow(warning).status == 0


@SMALL
def test_a_spent_budget_is_shown_with_a_surge_that_lifts_it(stack):
    assert send(stack, range(9)) == {201: 8, "RATE_LIMITED": 1}

    listed, unblocked = command(stack, "blocks").output, command(stack, "unblock", "sms")

    spent = "The hour's SMS budget is spent"
    assert (spent in listed, spent in warnings(stack)[0]) == (True, True)
    assert (unblocked.status, spent in unblocked.output) == (1, True)
    assert follow(listed).status == 0
    stack.advance(60)
    assert send(stack, range(10, 19)) == {201: 8, "RATE_LIMITED": 1}
    assert "onetime surge 4 --for" in command(stack, "blocks").output


@SMALL
def test_unblock_lifts_a_block_and_says_that_the_budget_is_still_spent(stack):
    send(stack, range(9))
    command(stack, "block", "sms")

    result = command(stack, "unblock", "sms")

    assert result.status == 0
    assert result.output.startswith("Lifted the block on sms.\nThe hour's SMS budget is spent")


def test_a_surge_is_shown_until_it_is_ended(stack):
    started = command(stack, "surge", 3, "--for", "1h30m", "--json").json

    (warning,) = warnings(stack)
    assert f"multiplies the budgets by 3 until {started['until']}" in warning
    assert warning in command(stack, "blocks").output
    assert follow(warning).status == 0
    assert (warnings(stack), command(stack, "blocks", "--json").json) == ([], [])


def test_a_surge_ends_by_itself(stack):
    assert "3 times as large" in command(stack, "surge", 3, "--for", "2h").output

    stack.advance(2 * HOUR - 60)
    assert [entry["kind"] for entry in command(stack, "blocks", "--json").json] == ["surge"]
    stack.advance(60)
    assert command(stack, "blocks", "--json").json == []


def test_a_key_can_be_made_for_surges_alone(stack, monkeypatch):
    key = command(stack, "keys", "create", "launch", "--scope", "surge", "--json").json["key"]
    stack.advance(10)
    monkeypatch.setenv("ONETIME_ADMIN_KEY", key)

    assert command(stack, "surge", 2, "--for", "1h").status == 0
    assert "A surge multiplies" in command(stack, "blocks").output
    assert command(stack, "block", "sms").status == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "onetime surge 3 --for 2h"),
        ([3], "onetime surge 3 --for 2h"),
        ([3, "--end"], "onetime surge --end"),
        ([1, "--for", "2h"], "from 2 to 20"),
        ([21, "--for", "2h"], "from 2 to 20"),
        ([3, "--for", "2"], "with its unit"),
        ([3, "--for", "25h"], "up to a day"),
    ],
)
def test_a_surge_that_cannot_be_is_refused_with_the_cause(arguments, cause):
    refused = onetime("surge", *arguments)

    assert (refused.status, cause in refused.output) == (1, True)


@pytest.mark.stack(MailsPerHour="5")
class TestInvitations:
    @pytest.fixture
    def invite(self, stack, tmp_path):
        def run(count, *options):
            path = tmp_path / "staff.csv"
            path.write_text("email\n" + "".join(f"p{n}@example.com\n" for n in range(count)))
            return command(stack, "accounts", "import", path, "--invite", *options)

        return run

    def test_only_those_past_an_hours_share_are_said_to_wait(self, invite):
        assert "invitations" not in invite(4, "--json").json
        assert "invitations" not in invite(8, "--json").json  # Four of these are there already.
        assert invite(9, "--dry-run", "--json").json["invitations"]["hours"] == 3

    def test_the_surge_that_is_named_sends_them_sooner(self, stack, invite):
        shown = invite(9).output
        stack.drain()
        assert ("9 invitations take about 3 hours" in shown, len(stack.messages())) == (True, 4)

        assert follow(shown).status == 0
        for _ in range(5):
            stack.advance(HOUR // 4)
            stack.drain()

        assert len(stack.messages()) == 9

    def test_a_stack_known_only_by_its_url_is_asked_for_its_budget(
        self, stack, invite, monkeypatch
    ):
        made = command(stack, "keys", "create", "hr", "--scope", "accounts", "--json")
        stack.advance(10)
        monkeypatch.setattr(connection, "_local", lambda *_: None)

        monkeypatch.setenv("ONETIME_ADMIN_KEY", ADMIN_KEY)
        assert "take about 2 hours" in invite(5, "--dry-run").output
        monkeypatch.setenv("ONETIME_ADMIN_KEY", made.json["key"])
        result = invite(5)
        assert (result.status, "hours" in result.output) == (0, False)
