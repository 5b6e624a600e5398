"""onetime.toml: `init`, `--version`, `dev`, and all that `deploy` refuses before it begins."""

import json
import os
import re
import subprocess
import tomllib
from importlib import metadata

import httpx
import pytest

from onetime_tools import project
from onetime_tools.command import sam
from onetime_tools.command.drift import differences
from onetime_tools.command.subcommands import deploy
from onetime_tools.command.team_file import TeamFile
from onetime_tools.errors import CommandError
from onetime_tools.local.template import Template
from tests.support.app import EMAIL
from tests.support.command import ONETIME, onetime

FILE = """
region = "us-east-1"
[parameters]
AppName = "Shop"
SmsCountries = ["US", "KR"]
PublicSignUp = true
[policy]
codes.sms.digits = 8
[env.staging]
parameters.AppName = "Shop (staging)"
policy.codes.test_recipients = [{ to = "+12025550143", code = "40713958", until = 2099-01-31 }]
[env.production]
stack = "shop"
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda text, encoding="utf-8": (tmp_path / "onetime.toml").write_text(text, encoding)


def test_the_starter_is_short_and_works_with_every_example_turned_on(write, tmp_path):
    assert onetime("init").status == 0
    starter = (tmp_path / "onetime.toml").read_text()
    write("# Ours.")
    assert (onetime("init").status, (tmp_path / "onetime.toml").read_text()) == (1, "# Ours.")
    assert onetime("init", "new/folder", "--json").json["file"] == "new/folder/onetime.toml"

    write(re.sub(r"(?m)^# (?=[\w.]+ = )", "", starter))

    staging, production = TeamFile.read().targets()
    assert len(starter.splitlines()) < 30
    assert staging.parameters() == production.parameters() != {}
    assert [len(t.policy().codes.test_recipients) for t in (staging, production)] == [1, 0]


def test_an_environment_is_laid_over_the_top_and_the_defaults_fill_the_rest(write):
    write(FILE.replace("\n", "\r\n"), "utf-8-sig")

    staging, production = TeamFile.read().targets()

    assert [(t.stack, t.region) for t in (staging, production)] == [
        ("onetime-staging", "us-east-1"),
        ("shop", "us-east-1"),
    ]
    wanted = {
        "AppName": "Shop (staging)",
        "SmsCountries": "US,KR",
        "PublicSignUp": "true",
        "WebhookUrl": "",
    }
    assert staging.all_parameters().items() >= wanted.items()
    assert (staging.policy().codes.sms.digits, staging.policy().codes.sms.life) == (8, 600)


def test_the_version_and_the_digest_are_those_of_the_status(app, write):
    status = app.admin("GET", "/status")
    declared = tomllib.loads((project.ROOT / "pyproject.toml").read_text())["project"]["version"]

    defaults = onetime("--version").output
    write(FILE + "[env.same]\npolicy.codes.sms.digits = 6")
    digests = re.findall(r"policy (\w+)", onetime("--version").output)

    assert status["version"] == declared == metadata.version("onetime")
    assert defaults == f"onetime {declared}\npolicy {status['policy_digest']} (the defaults)\n"
    assert (len(set(digests)), digests[-1]) == (3, status["policy_digest"])


@pytest.mark.parametrize(
    ("more", "env", "cause"),
    [
        (
            "parameters.AppNmae = 'x'",
            "production",
            "(production): The stack has no parameter AppNmae. Did you mean AppName?",
        ),
        ("parameters.SmsPerHour = 'many'", "production", "It is a number from 1 up"),
        ("parameters.SmsCountries = 'UK'", "production", "SmsCountries has UK"),
        ("parameters.WebhookUrl = 'http://localhost/'", "production", "https://"),
        ("parameters.OriginSecret = 'hunter2'", "production", "set ONETIME_ORIGIN_SECRET"),
        (
            "policy.codes.sms.digit = 8",
            "production",
            "policy.codes.sms.digit: there is no such setting",
        ),
        (
            "policy.limits.nonsense = { limit = 1, window = 1, with_captcha = 1 }",
            "production",
            "policy.limits.nonsense",
        ),
        ("polcy.codes.sms.digits = 8", "staging", "env.production.polcy: there is no such setting"),
        ("[env.copy]\nstack = 'shop'", "production", "[env.copy] means the stack shop too"),
        ("parameters.BrandSenders = 'a@b.example'", "production", "follows from each brand's"),
        ("policy.brands.'my shop' = {}", "production", "brands.my shop: it is named with"),
        ("stack = ", "production", "onetime.toml cannot be read"),
        ("", "prodution", "has no environment prodution. Did you mean production?"),
        ("", "live", "It has staging, production."),
        ("", None, "--env staging or --env production"),
    ],
)
def test_a_mistake_in_the_file_is_one_line(write, more, env, cause):
    write(FILE + more)

    refused = onetime("deploy", *(["--env", env] if env else []))

    assert (refused.status, cause in refused.output, "\n" in refused.output) == (1, True, False)
    assert "hunter2" not in refused.output


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, "The SAM CLI is not on the PATH"),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "There are no AWS credentials"),
        ({"AWS_PROFILE": "typo"}, "(typo) could not be found"),
    ],
)
def test_what_the_machine_lacks_is_one_line(served, write, tmp_path, changes, cause):
    write(FILE)
    variables = os.environ | {"PATH": str(tmp_path)} | changes

    refused = subprocess.run(
        [ONETIME, "deploy", "--env", "staging"], env=variables, capture_output=True, text=True
    )

    assert (refused.returncode, cause in refused.stderr) == (1, True)
    assert len((refused.stdout + refused.stderr).splitlines()) == 1


def test_a_stacks_name_that_two_environments_share_is_not_guessed_at(served, write, monkeypatch):
    monkeypatch.setattr("onetime_tools.command.connection.describe_stack", lambda *_: None)
    write(FILE + "[env.europe]\nstack = 'shop'\nregion = 'eu-west-1'")

    assert (
        "--stack production or --stack europe" in onetime("erase", EMAIL, "--stack", "shop").output
    )
    assert "no stack shop in eu-west-1" in onetime("erase", EMAIL, "--stack", "europe").output


@pytest.mark.parametrize(
    ("stack", "cause"),
    [
        ({"StackStatus": "CREATE_COMPLETE"}, "exists and is not Onetime"),
        (
            {
                "StackStatus": "ROLLBACK_COMPLETE",
                "Parameters": [{"ParameterKey": "SmsCountries", "ParameterValue": ""}],
            },
            "sam delete --stack-name shop",
        ),
    ],
)
def test_a_stack_that_cannot_be_updated_is_refused_before_the_build(
    served, write, monkeypatch, stack, cause
):
    write(FILE)
    monkeypatch.setattr(deploy, "missing_programs", list)
    monkeypatch.setattr(deploy, "describe_stack", lambda *_: stack)

    assert cause in onetime("deploy", "--env", "production").output


class TestSecrets:
    @pytest.fixture
    def deploying(self, served, write, monkeypatch):
        """Deploy over a stack with these parameters, and return what SAM would be given."""
        monkeypatch.setattr(deploy, "missing_programs", list)
        monkeypatch.setattr(sam.Sam, "build", lambda _: None)

        def stop_at_sam(_, parameters, region):
            raise CommandError(json.dumps(parameters))

        def run(more, **deployed):
            write(FILE + more)
            monkeypatch.setattr(deploy, "_deployed_parameters", lambda *_: deployed)
            monkeypatch.setattr(sam.Sam, "deploy", stop_at_sam)
            return onetime("deploy", "--env", "production")

        return run

    def test_a_brands_sender_needs_mail_to_be_on(self, deploying):
        brand = "policy.brands.oak.sender = 'a@oak.example'\nparameters.EmailSender = "

        assert "Set EmailSender too" in deploying(f"{brand}''").output
        assert deploying(f"{brand}'a@example.com'").json["BrandSenders"] == "a@oak.example"

    def test_a_new_captcha_needs_its_secret_and_a_known_one_keeps_it(self, deploying, monkeypatch):
        captcha = "parameters.TurnstileSiteKey = 'site'"

        assert "Set ONETIME_TURNSTILE_SECRET_KEY" in deploying(captcha).output
        assert "TurnstileSecretKey" not in deploying(captcha, TurnstileSiteKey="site").json
        assert deploying("", TurnstileSiteKey="site").json["TurnstileSecretKey"] == ""
        with monkeypatch.context() as patch:
            patch.setenv("ONETIME_TURNSTILE_SECRET_KEY", "secret")
            assert deploying(captcha).json["TurnstileSecretKey"] == "secret"

    def test_it_says_how_many_people_the_stack_will_serve(self, deploying, monkeypatch):
        said = []
        monkeypatch.setattr(deploy.errors, "print", lambda line, **_: said.append(line))

        deploying("parameters.SmsPerDay = 8000")

        assert "By SMS, the stack serves 4,000 people a day" in " ".join(said)

    def test_an_environment_over_lambdas_limit_is_refused_and_a_large_one_is_not(self, deploying):
        def origins(count):
            listed = ",".join(f"https://shop{number:03}.example.com" for number in range(count))
            return deploying(f"parameters.AllowedOrigins = '{listed}'")

        assert "AllowedOrigins" in origins(50).json
        assert "allows 4,096. Shorten AllowedOrigins" in " ".join(origins(100).output.split())

    @pytest.mark.parametrize(("length", "is_refused"), [(64, False), (65, True)])
    def test_so_is_a_name_that_ses_would_not_take(self, deploying, write, length, is_refused):
        deploying("")
        stack = "s" * (length - len("-live"))
        write(f"stack = '{stack}'\n[env.live]\nparameters.EmailSender = 'a@example.com'")

        output = " ".join(onetime("deploy", "--env", "live").output.split())

        assert ("SES allows 64" in output, "EmailSender" in output) == (is_refused, not is_refused)

    def test_the_templates_rules_are_judged_before_the_build(self, deploying):
        assert (
            "CertificateArn needs PublicUrl" in deploying("parameters.CertificateArn = 'a'").output
        )

    @pytest.mark.parametrize(
        ("provider", "remedy"),
        [
            ("{kind = 'ses'}", "Set EmailSender"),
            (
                "{kind = 'function', arn = 'arn:aws:lambda:us-east-1:123456789012:function:g'}",
                "to ProviderFunctionArns",
            ),
        ],
    )
    def test_a_route_that_cannot_send_is_refused_before_the_build(
        self, deploying, provider, remedy
    ):
        route = f"policy.providers.own = {provider}\npolicy.routes.email.default = ['own']"

        assert remedy in " ".join(deploying(f"parameters.EmailSender = ''\n{route}").output.split())


def test_doctor_says_where_the_stack_differs_from_the_file(app, write):
    status, deployed = app.admin("GET", "/status").json, Template("", {}).parameters

    def problems(text, **changes):
        write(text)
        found = differences(deployed, status | changes, TeamFile.read().target(None))
        return " ".join(finding.problem for finding in found)

    assert problems("") == ""
    assert "policy differs" in problems("policy.links.life = 600")
    assert "SmsPerDay: '5000' on the stack, '9' by the file" in problems("parameters.SmsPerDay = 9")
    assert "runs version 9.0.0" in problems("", version="9.0.0")


def test_dev_runs_the_file_but_reaches_nothing_that_it_names(write):
    write(FILE.replace("[policy]", 'WebhookUrl = "https://shop.example/hooks"\n[policy]'))
    command = [ONETIME, "dev", "--env", "staging", "--port", "0", "--json"]

    with subprocess.Popen(command, stdout=subprocess.PIPE) as dev:
        try:
            url = json.loads(dev.stdout.readline())["url"]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
                for to in ("(202) 555-0143", "(202) 555-0144"):
                    http.post("/v1/codes", json={"channel": "sms", "to": to})
                (message,) = http.get("/_local/messages").json()
                config = http.get("/_local/config").json()
        finally:
            dev.terminate()

    assert re.fullmatch(r"Shop \(staging\) code: \d{8}", message["text"])
    assert config["parameters"]["WebhookUrl"] == ""
