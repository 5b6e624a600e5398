"""A team with only the wheel: it upgrades a stack of 0.1.0, adds another, and tries both."""

import json
import os
import platform
import re
import shlex
import subprocess
import sys

import boto3
import httpx
import pytest

from onetime_tools import project
from onetime_tools.contributors.bench import programs
from tests.deployment.world import PATIENCE, DeployedWorld
from tests.journeys.person import Person
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD, PHONE, US_PHONE, codes_in
from tests.support.brands import logo_in, write_files
from tests.support.guides import blocks_of

RELEASE = "1c2ef66"
SETTINGS = """
[parameters]
AppName = "Kim's \\"Shop\\""
SmsCountries = "KR"
EmailSender = "verify@example.com"
PasswordMemoryMb = 512
Waf = false  # ministack cannot attach one.

[env.staging]
stack = "onetime-staging"
parameters = { Accounts = "off", Links = "off", RedeemCodes = "off", TwilioVerify = "off" }
policy.codes.test_recipients = [{ to = "+12025550143", code = "40713958", until = 2099-01-31 }]

[env.production]
stack = "onetime"
policy.codes.sms.digits = 8
policy.brands.oak = { sender = "oak@example.com", logo = "wide.png", mail_layout = "mail.html" }
"""
NO_SUCH_ROUTE = (403, 404)  # ministack ignores the gateway response that makes each a 404.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("team")]


class Team:
    def __init__(self, home, endpoint):
        self.endpoint, self.home, self.folder = endpoint, home, home / "config"
        self.folder.mkdir()

        def uv(*arguments):
            subprocess.run([programs.UV, "--quiet", *arguments], cwd=home, check=True)

        uv("build", "--out-dir", home, project.ROOT)
        uv("venv", "--python", sys.executable, "env")
        # Copied, because a test edits the installed template.
        uv("pip", "install", "--python", "env", "--link-mode", "copy", *home.glob("*.whl"))
        (self.site,) = home.glob("env/lib/*/site-packages")
        sam = home / "env/bin/sam"
        sam.write_text(f'#!/bin/sh\nexec {shlex.join(programs.SAM)} "$@"\n')
        sam.chmod(0o755)
        self.variables = programs.environment(endpoint) | {
            "PATH": f"{home}/env/bin:{os.environ['PATH']}",
            "LAYER_ARCHITECTURE": platform.machine(),
        }

    def run(self, *command, status=0, cwd=None):
        done = subprocess.run(
            command,
            cwd=cwd or self.folder,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
        return done

    def onetime(self, *arguments, status=0):
        return json.loads(self.run("onetime", *arguments, "--json", status=status).stdout)

    def deploy_the_release(self):
        old = self.home / "release"
        old.mkdir()
        source = subprocess.check_output(["git", "archive", RELEASE], cwd=project.ROOT)
        subprocess.run(["tar", "-x"], input=source, cwd=old, check=True)
        self.run("sam", "build", cwd=old)
        given = "Waf=false SmsCountries=KR,US EmailSender=verify@example.com PublicSignUp=true"
        self.run("sam", "deploy", "--no-confirm-changeset", "--parameter-overrides", given, cwd=old)
        # ministack ignores ExcludePunctuation, and that version took a key with dots for a token.
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        secrets = boto3.Session(**keys).client(
            "secretsmanager", "us-east-1", endpoint_url=self.endpoint
        )
        secrets.put_secret_value(
            SecretId="onetime/admin-key", SecretString=json.dumps({"key": "k" * 48})
        )


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with programs.ministack(enforce_iam=True) as endpoint:
        team = Team(tmp_path_factory.mktemp("team"), endpoint)
        team.onetime("init")
        (team.folder / "onetime.toml").write_text(SETTINGS)
        write_files(team.folder)
        yield team


def smoke(team, env, *skipped, status=0):
    skipping = [word for step in ("gateway", *skipped) for word in ("--skip", step)]
    return team.onetime("smoke", "--env", env, *skipping, status=status)


def leave_live_things(person):
    """Return a function that uses each of them."""
    key, post, world = person.world.admin_key, person.post, person.world
    send = {"channel": "sms", "to": person.other_phone}
    sent, code = person.receive(send["to"], "code", lambda: post("/v1/codes", send, expect=201))
    login = {"login": person.name, "password": PASSWORD}
    account = {"username": person.name, "password": PASSWORD, "phone": person.phone}
    post(
        "/v1/admin/accounts", account | {"email": person.email, "email_verified": True}, expect=201
    )
    session = post("/v1/sessions", login, expect=200)

    def mailed(to, path, body):
        return person.receive(to, "link", lambda: post(path, body, expect=202))[1]

    reset = mailed(person.email, "/v1/recovery/email", {"login": person.name})
    link = mailed("team@example.com", "/v1/admin/links", {"to": "team@example.com", "subject": "u"})
    terms = {"id": "spring", "benefit": 1, "expires_at": "2099-01-01T00:00:00Z", "size": 2}
    post("/v1/admin/campaigns", terms, expect=201)
    used, unused = codes_in(post("/v1/admin/campaigns/spring/codes", {"count": 2}, expect=201))
    redeemed = post("/v1/redemptions", {"code": used, "subject": "u"}, expect=201, bearer=key)

    def use_each():
        post(
            "/v1/codes/check",
            {"verification_id": sent["verification_id"], "code": code},
            expect=200,
        )
        person.call("GET", "/v1/me", expect=200, bearer=session["token"])
        post("/v1/sessions/refresh", {"refresh_token": session["refresh_token"]}, expect=200)
        post("/v1/sessions", login | {"device_token": session["device_token"]}, expect=200)
        post("/v1/links/confirm", {"token": link}, expect=200)
        post("/v1/links/confirm", {"token": reset, "password": NEW_PASSWORD}, expect=200)
        post("/v1/redemptions", {"code": used, "subject": "v"}, expect="CODE_INVALID", bearer=key)
        post(f"/v1/admin/redemptions/{redeemed['redemption_id']}/release", {}, expect=200)
        for coupon in (used, unused):
            post("/v1/redemptions", {"code": coupon, "subject": "v"}, expect=201, bearer=key)
        for listed in ("accounts", "campaigns"):
            assert len(person.call("GET", f"/v1/admin/{listed}", expect=200)["items"]) == 1
        assert world.outputs["TableName"] == table

    table = world.outputs["TableName"]
    return use_each


def secrets_of(world):
    secrets = world.aws("secretsmanager")
    read = (
        secrets.get_secret_value(SecretId=f"onetime/{n}-key") for n in ("root", "signing", "admin")
    )
    return [(secret["ARN"], secret["SecretString"]) for secret in read]


def test_production_is_upgraded_in_place_and_loses_nothing_while_features_are_off(team):
    if subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=project.ROOT).returncode:
        pytest.skip("This checkout lacks the release's commit.")
    team.deploy_the_release()
    with httpx.Client(timeout=PATIENCE) as http:
        world = DeployedWorld(team.endpoint, http)
        person = Person(world, 1)
        use_each, secrets = leave_live_things(person), secrets_of(world)

        deployed = team.run("onetime", "deploy", "--env", "production")
        settings = team.folder / "onetime.toml"
        settings.write_text(f"{SETTINGS}parameters = {{ Accounts = 'off', RedeemCodes = 'off' }}")
        team.run("onetime", "deploy", "--env", "production")
        world.read_outputs()
        assert world.request("POST", "/v1/sessions", {}, key="k").status in NO_SUCH_ROUTE
        settings.write_text(SETTINGS)
        team.run("onetime", "deploy", "--env", "production")
        world.read_outputs()

        use_each()
        assert secrets_of(world) == secrets
        assert "PublicSignUp: 'true' on the stack, 'false' by the file" in deployed.stderr
        assert "ok       configuration" in deployed.stdout
        person.post("/v1/accounts", {"email": "new@example.com"}, expect="SIGN_UP_CLOSED")
        person.post(
            "/v1/codes", {"channel": "sms", "to": US_PHONE}, expect="DESTINATION_NOT_ALLOWED"
        )
        person.post("/v1/codes", {"channel": "sms", "to": PHONE}, expect=201)
        assert re.fullmatch(r"Kim's \"Shop\" code: \d{8}", world.messages(PHONE)[0]["text"])
        world.aws("sesv2").create_email_identity(EmailIdentity="oak@example.com")
        person.post("/v1/codes", {"channel": "email", "to": EMAIL, "brand": "oak"}, expect=201)
        page = http.get(f"{world.url}/verify-email?brand=oak&locale=ja").text
        assert (logo_in(page).size, "続行する" in page) == ((400, 100), True)
    assert smoke(team, "production")["failed"] == []


def test_staging_has_only_codes_and_its_own_policy_and_a_missing_permission_fails_its_step(team):
    deployed = team.onetime("deploy", "--env", "staging")

    checks = [finding["check"] for finding in deployed["findings"]]
    assert ("test_recipients" in checks, "configuration" in checks) == (True, False)
    assert smoke(team, "staging")["failed"] == []
    assert team.onetime("migrate", "--env", "staging") == {"migrated": True}
    url = deployed["url"]
    for path in ("v1/sessions", "v1/redemptions", "v1/links/confirm", "v1/admin/links"):
        assert httpx.post(f"{url}/{path}", json={}, timeout=PATIENCE).status_code in NO_SUCH_ROUTE

    template = team.site / "onetime_project/template.yaml"
    whole, granted = template.read_text(), "!Ref UseSigningKey, !Ref CheckCodes]"
    assert whole.count(granted) == 1  # The check's.
    template.write_text(whole.replace(granted, "!Ref UseSigningKey]"))
    team.onetime("deploy", "--env", "staging")
    template.write_text(whole)

    assert smoke(team, "staging", "stream", "queue", "events", status=1)["failed"] == ["codes"]


def test_the_guide_to_production_can_be_followed(team):
    folder, printed = team.home / "guide", ""
    folder.mkdir()
    for kind, text in blocks_of("go-to-production"):
        if kind == "toml":
            file = folder / "onetime.toml"
            # ministack attaches no WAF, and the tests above have taken the stacks' usual names.
            settings = re.sub(r"(?m)^AppName.*\n", rf"\g<0>{text}Waf = false\n", file.read_text())
            file.write_text(settings.replace('stack = "onetime', 'stack = "guide'))
        else:
            # Nor does it have the gateway's own responses.
            script = text.replace("onetime smoke", "onetime smoke --skip gateway")
            printed += team.run("bash", "-eo", "pipefail", "-c", script, cwd=folder).stdout

    (url,) = re.findall(r"(?m)^http\S+$", printed)
    backend, desk = (
        {"Authorization": f"Bearer {key}"} for key in re.findall(r"otk\w{64}", printed)
    )
    with httpx.Client(base_url=url, timeout=PATIENCE) as http:
        sent = http.post("/v1/codes", json={"channel": "sms", "to": PHONE}, headers=backend)
        found = http.post("/v1/admin/lookup", json={"to": PHONE}, headers=desk)
    assert (sent.status_code, len(found.json()["recipients"][0]["sends"])) == (201, 1)
