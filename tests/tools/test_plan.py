"""`onetime plan` and `init`: from two numbers to a stack that serves them."""

import os
import pty
import subprocess
import tomllib
from itertools import product

import pytest

from onetime.abuse.allowances import Allowances
from onetime.abuse.budgets import Budgets, before_reserve
from onetime.core.channels import Budget
from onetime.core.clock import DAY, HOUR
from onetime_tools.command.capacity import Traffic, capacity, least_peak, size
from onetime_tools.command.quotas import workers as most_workers
from onetime_tools.command.team_file import TeamFile
from onetime_tools.local.stack import local_stack
from onetime_tools.local.template import Template, document
from tests.support.app import PROVIDERS, START, StoppedClock, outcomes
from tests.support.command import ONETIME, onetime
from tests.support.invariants import watched

DEFAULTS = Template("", {}).parameters


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "onetime.toml"


def plan(day, peak, *options):
    return onetime("plan", "--codes-per-day", day, "--peak-per-minute", peak, *options)


def quotas(result):
    return {(q["service"], q["name"]): q["needed"] for q in result.json["quotas"]}


def test_only_a_peak_at_which_neighbours_meet_raises_the_limits_on_them(file):
    assert plan(30_000, 420, "--json").json["policy"] == {}
    assert plan(10**6, 30_000, "--json").json["policy"] == {"allowances.range.start": 60}
    assert "limits.sms_per_number_block.limit = " in plan(10**8, 300_000).output


def test_what_it_prints_can_be_pasted_and_is_what_json_gives(file):
    shown, made = plan(30_000, 420).output, plan(30_000, 420, "--json").json

    file.write_text("[parameters]\n" + shown.split("\n\n")[1])

    pasted = TeamFile.read().target(None).parameters()
    assert pasted == {name: str(value) for name, value in made["parameters"].items()}
    assert "By SMS, the stack serves 30,000 people a day, up to 7,950 in an hour" in shown
    assert "at most 60,000 SMS and 381,600 mails" in shown
    assert "$" not in shown


def test_a_small_app_keeps_the_defaults():
    parameters = plan(10, 1, "--json").json["parameters"]

    assert {name: str(value) for name, value in parameters.items()}.items() <= DEFAULTS.items()


@pytest.mark.parametrize("countries", [(), ("KR", "US", "ID"), ("US", "KR")])
def test_the_stack_is_never_said_to_serve_less_than_was_asked(countries):
    for day, spike, part in product(
        [1, 7, 2501, 5400, 34_200, 999_983, 432_000_000], [1, 3, 50, 1440], [0.01, 0.56, 1]
    ):
        peak, in_us = min(day, spike * least_peak(day)), max(1, int(part * day))
        parameters = size(Traffic(day, peak, {"US": in_us}), countries).parameters

        served = capacity(parameters, countries or ("KR", "US"))

        assert (served.by_sms.per_day >= day, served.by_sms.per_minute >= peak) == (True, True)
        assert (served.by_mail.per_day >= day, served.by_mail.per_minute >= peak) == (True, True)
        assert served.by_country["US"].per_day >= in_us
        assert served.by_country["US"].per_minute >= min(peak, in_us)


@pytest.mark.parametrize("country", ["KR", "US"])
@pytest.mark.parametrize(
    "traffic",
    [Traffic(600, 600, {"US": 600}), Traffic(34_200, 450), Traffic(432_000_000, 300_000)],
    ids=lambda traffic: str(traffic.codes_per_day),
)
def test_the_stacks_own_budgets_and_allowances_have_room_for_what_is_said(traffic, country):
    planned, policy = size(traffic).parameters, TeamFile().target(None).policy()
    sizes = {Budget.PHONE: {"hour": planned["SmsPerHour"], "day": planned["SmsPerDay"]}}
    budgets = Budgets(sizes, "KR", {}, planned["SendsPerSecond"], 1)
    parts = budgets.parts(Budget.PHONE, country)

    said = capacity(planned, ("KR", "US")).by_country[country]

    for period in budgets.periods(Budget.PHONE, country, parts[0], START, 1):
        people = said.per_day if period.length == "day" else said.per_hour
        assert len(parts) * before_reserve(period.size) >= 1.5 * people
    allowance = Allowances(policy.allowances, budgets).of_country(country, "public", 0, START)
    assert len(parts) * allowance.start >= said.per_minute
    assert traffic.peak_per_second / len(parts) <= 100


def test_a_country_is_sized_as_a_later_one_unless_the_file_says_it_is_first(file):
    def day_budget():
        made = plan(5400, 60, "--country", "us=5000", "--json").json
        assert "SmsCountries" not in made["parameters"]
        return made["parameters"]["SmsPerDay"]

    assert day_budget() == 20_000
    file.write_text('parameters.SmsCountries = "KR,US"')
    assert day_budget() == 20_000
    file.write_text('parameters.SmsCountries = "US,KR"')
    assert day_budget() == 10_800


def test_what_the_first_country_leaves_of_the_day_may_come_from_any_other(file):
    file.write_text('parameters.SmsCountries = "KR,US,ID"')

    assert "each of US, ID may have 4,400 people" in plan(5400, 60, "--country", "KR=1000").output


def test_a_budget_in_the_policy_that_is_too_small_is_named(file):
    file.write_text(
        'parameters.SmsCountries = "KR,US"\n'
        "policy.country_budgets.US = { per_hour = 9000, per_day = 100 }"
    )

    shown = plan(5400, 60, "--country", "US=3000").output

    assert "US = { per_hour = 9000, per_day = 6000 }" in shown
    assert "US may have 3,000 people a day" in shown


def test_an_environment_gets_lines_of_its_own_and_sees_what_they_replace(file):
    file.write_text("[env.live]\nparameters = { EmailSender = 'a@example.com', SmsPerDay = 7 }")

    shown = plan(30_000, 420, "--env", "live").output

    assert "parameters.SmsPerDay = 60000  # In place of 7." in shown
    file.write_text("[parameters]\nSmsPerDay = 60000")
    assert "In place of" not in plan(30_000, 420).output
    assert ("By e-mail" in shown, "By SMS" in shown, "SNS" in shown) == (True, False, False)


def test_only_the_quotas_that_are_exceeded_are_listed():
    small, large = plan(50, 1, "--json"), plan(432_000_000, 300_000, "--json")

    assert {service for service, _ in quotas(small)} == {"SNS", "SES"}
    assert ("SNS", "SMS a second") not in quotas(small)
    assert {service for service, _ in quotas(large)} == {
        *("SNS", "SES", "API Gateway", "Lambda", "DynamoDB", "EventBridge")
    }
    assert quotas(large)["API Gateway", "requests a second"] >= 2 * 5000


def test_the_queues_that_grow_with_logins_get_the_planned_workers_and_lambdas_quota_covers_all():
    workers = {
        source["Queue"]["Fn::GetAtt"]: source["ScalingConfig"]["MaximumConcurrency"]
        for resource in document()["Resources"].values()
        for event in resource.get("Properties", {}).get("Events", {}).values()
        if "ScalingConfig" in (source := event["Properties"])
    }
    planned = [name for name, most in workers.items() if "WorkerConcurrency" in str(most)]
    fixed = sum(most for name, most in workers.items() if name not in planned)

    assert planned == ["Jobs.Arn", "Lapses.Arn"]
    assert most_workers(100) == 100 * len(planned) + fixed


def test_five_thousand_a_second_gets_parameters_that_aws_takes(file):
    parameters = plan(432_000_000, 300_000, "--json").json["parameters"]

    assert TeamFile(parameters=parameters).target(None).parameters()
    assert parameters["SendsPerSecond"] >= 10_000
    assert parameters["RequestBurst"] == 5000


def test_the_quotas_are_those_of_the_providers_in_use(file):
    file.write_text(
        'parameters.SmsCountries = "KR"\n'
        'policy.providers.seoul = { kind = "solapi", origination = "0212345678" }\n'
        'policy.routes.sms.KR = ["seoul"]'
    )

    assert quotas(plan(30_000, 420, "--json")) == {}
    assert quotas(plan(30_000, 900, "--json")) == {("SOLAPI", "messages a second"): 30}


def test_each_kind_of_provider_has_its_own_default_quotas(file):
    file.write_text(
        'parameters.SmsCountries = "KR"\n'
        + PROVIDERS.replace("[providers]", "[policy.providers]")
        + '[policy.routes]\nsms.KR = ["twilio", "pool", "solapi", "own"]\n'
        'voice.KR = ["pool"]\nwhatsapp.KR = ["meta"]'
    )

    defaults = {
        (q["service"], q["name"]): q["default"] for q in plan(90_000, 3000, "--json").json["quotas"]
    }

    assert defaults == {
        ("Twilio", "SMS a second"): 1,
        ("End User Messaging", "SMS a second"): 1,
        ("End User Messaging", "monthly spend in dollars"): 1,
        ("End User Messaging", "calls a minute"): 20,
        ("End User Messaging", "calls a day"): 20,
        ("SOLAPI", "messages a second"): 20,
        ("Meta", "WhatsApp messages a second from a number"): 80,
        ("Meta", "WhatsApp recipients a day"): 250,
        ("Provider own", "messages a second"): None,
    }


def test_a_price_gives_dollars_the_spend_limit_and_its_alarm():
    priced = plan(30_000, 420, "--sms-price", 0.03, "--json")

    assert priced.json["most_in_a_day"]["sms_usd"] == 1800
    assert quotas(priced)["SNS", "monthly spend in dollars"] == 31 * 1800
    assert priced.json["parameters"]["SmsSpendAlarmUsd"] == 44_640


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((0, 1), "--codes-per-day takes a number from 1"),
        ((-5, 1), "--codes-per-day takes a number from 1"),
        ((10**400, 1), "--codes-per-day takes a number from 1"),
        ((100, 0), "--peak-per-minute cannot be 0"),
        ((100, 101), "has from 1 to 100"),
        ((30_000, 20), "has from 21 to 30,000"),
        ((100, 5, "--country", "UK=5"), "There is no country UK"),
        ((100, 5, "--country", "US"), "as US=3000"),
        ((100, 5, "--country", "US=0"), "from 1 up"),
        ((100, 5, "--country", "US=101"), "part of --codes-per-day"),
        ((100, 5, "--country", "US=60", "--country", "KR=60"), "adds up to 120"),
        ((100, 5, "--country", "US=1", "--country", "us=2"), "US twice"),
        ((100, 5, "--country", "BR=5"), "Add it to SmsCountries"),
        ((100, 5, "--sms-price", "nan"), "--sms-price takes"),
        ((100, 5, "--env", "live"), "no environment live"),
    ],
)
def test_numbers_that_cannot_be_are_refused_with_the_cause(file, arguments, cause):
    file.write_text('parameters.SmsCountries = "KR,US"')

    refused = plan(*arguments)

    assert (refused.status, cause in refused.output) == (1, True)


def written(file):
    parameters = tomllib.loads(file.read_text())["parameters"]
    return {name: value for name, value in parameters.items() if name != "AppName"}


def test_init_writes_what_plan_gives(file):
    options = ["--country", "US=3000", "--sms-price", 0.01]
    planned = plan(5400, 60, *options, "--json").json["parameters"]

    result = onetime("init", "--codes-per-day", 5400, "--peak-per-minute", 60, *options)

    assert written(file) == planned
    assert "US may have 3,000 people a day" in result.output


@pytest.mark.parametrize(
    "options",
    [
        ["--codes-per-day", 5400],
        ["--country", "US=3000"],
        ["--codes-per-day", 5, "--peak-per-minute", 6],
    ],
)
def test_init_writes_nothing_for_numbers_that_it_cannot_use(file, options):
    assert (onetime("init", *options).status, file.exists()) == (1, False)


@pytest.mark.parametrize(
    ("typed", "day_budget"), [("many\n30,000\n420\n", 60_000), ("\n", None), ("30000\n\n", None)]
)
def test_init_asks_on_a_terminal(file, typed, day_budget):
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, typed.encode())
        subprocess.run(
            [ONETIME, "init"], stdin=terminal, capture_output=True, check=True, timeout=60
        )
    finally:
        os.close(keyboard)
        os.close(terminal)

    assert written(file).get("SmsPerDay") == day_budget


def person(number, country):
    """Each has a range of numbers and an address of their own."""
    to = f"+8210{2000 + number}5678" if country == "KR" else f"+1212{200 + number}5678"
    return {"to": to, "ip": f"198.51.{number // 200}.{number % 200 + 1}"}


def test_a_stack_sized_by_plan_serves_a_peak_that_the_defaults_refuse():
    """The whole peak is in the second country, and nobody has confirmed yet."""
    planned = plan(5400, 130, "--country", "US=3000", "--json").json["parameters"]

    def peak_on(parameters):
        parameters = {name: str(value) for name, value in parameters.items()}
        parameters["SmsCountries"] = "KR,US,ID"
        with (
            local_stack(parameters=parameters, clock=StoppedClock()) as stack,
            watched(stack) as app,
        ):
            return outcomes(app.send(**person(number, "US")) for number in range(130))

    assert peak_on(planned) == {201: 130}
    assert peak_on({}) == {201: 100, "RATE_LIMITED": 30}


@pytest.mark.stack(SmsPerHour="40", SmsPerDay="80", SmsCountries="KR,US")
@pytest.mark.parametrize("country", ["KR", "US"])
def test_a_stack_serves_the_day_that_is_said_of_it_and_costs_no_more(app, country):
    """Budgets far below any plan's, so that a whole day is quick. Every other person resends."""
    said = capacity(app.stack.template.parameters, ("KR", "US")).by_country[country]
    app.advance(DAY - START % DAY)
    replies = []

    for first in range(0, said.per_day, said.per_hour):
        people = [person(number, country) for number in range(first, first + said.per_hour)]
        replies += [app.send(**each) for each in people]
        app.advance(60)
        replies += [app.send(**each) for each in people[::2]]
        app.advance(HOUR)
    more = [app.send(**person(number, country)) for number in range(100, 120)]

    assert outcomes(replies) == {201: said.per_day * 3 // 2}
    assert more[-1].outcome == "RATE_LIMITED"
    assert len(app.messages()) <= 80
