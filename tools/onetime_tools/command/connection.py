"""Finds the stack that a command is about, and calls its API as a backend would."""

import os
import re
import shlex
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any
from urllib.parse import urlsplit

import boto3
import botocore.session
import httpx
import typer

from onetime.core.api_keys import NAMED_KEY_PREFIX
from onetime.core.aws import Client
from onetime.core.keys import read_secret
from onetime_client import Onetime
from onetime_tools.command.aws_account import (
    AWS_CONFIG,
    PATIENT_AWS_CONFIG,
    describe_stack,
    explaining_aws_errors,
    outputs_of,
    parameters_of,
    session_for,
    with_the_webhook_url,
)
from onetime_tools.command.team_file import Target, TeamFile
from onetime_tools.errors import CommandError

StackOption = Annotated[
    str | None,
    typer.Option("--stack", help="A deployed stack, or an environment of onetime.toml."),
]
UrlOption = Annotated[
    str | None,
    typer.Option("--url", help="A local stack, or any stack with a key in ONETIME_ADMIN_KEY."),
]

LocalUrlOption = Annotated[str | None, typer.Option("--url", help="A running `onetime dev`.")]

_LOOPBACK = ("127.0.0.1", "localhost")


@dataclass
class Connection:
    url: str
    http: httpx.Client
    name: str = ""
    parameters: Mapping[str, str] = field(default_factory=dict)
    outputs: Mapping[str, str] = field(default_factory=dict)
    aws_options: Mapping[str, str] | None = None
    """How to make clients for the stack's account. None if only its API can be reached."""
    session: boto3.Session = field(default_factory=boto3.Session)
    provider_url: str = ""
    """Where a local stack's stand-ins for Twilio and SOLAPI answer."""
    clock_offset: int = 0
    """A local stack's clock may have been moved."""
    target: Target | None = None
    """What the folder's onetime.toml says about this stack."""
    gateway_url: str = ""
    """API Gateway's own address for the stack, which works before any DNS record does."""

    def now(self) -> int:
        return int(time.time()) + self.clock_offset

    def require_the_account(self) -> Mapping[str, str]:
        if self.aws_options is None:
            raise CommandError(
                "This command needs the AWS account. Use --stack, or the --url of `onetime dev`."
            )
        return self.aws_options

    @property
    def is_local(self) -> bool:
        return bool(self.aws_options)

    @property
    def is_emulated(self) -> bool:
        return urlsplit(self.url).hostname in _LOOPBACK

    def has(self, feature: str) -> bool:
        """Take a feature to be on, unless the stack's parameter of that name is known to be off."""
        return self.parameters.get(feature) != "off"

    def aws(self, service: str, region: str | None = None) -> Client:
        options: Any = {**self.require_the_account(), **({"region_name": region} if region else {})}
        config = PATIENT_AWS_CONFIG if service == "pinpoint-sms-voice-v2" else AWS_CONFIG
        return self.session.client(service_name=service, config=config, **options)

    def output(self, name: str) -> str:
        self.require_the_account()
        return self.outputs[name]

    def read_secret(self, output: str) -> dict[str, Any]:
        return read_secret(self.aws("secretsmanager"), self.output(output))

    def log_events(self, output: str, since: int, pattern: str) -> Iterator[dict[str, Any]]:
        """Search the log group that an output of the stack names, from a time in seconds."""
        search = self.aws("logs").get_paginator("filter_log_events")
        group = self.output(output)
        for page in search.paginate(
            logGroupName=group, startTime=since * 1000, filterPattern=pattern
        ):
            yield from page["events"]

    def readable_parameters(self) -> dict[str, str]:
        return with_the_webhook_url(self.parameters, self.outputs, self.aws("secretsmanager"))

    @property
    def option(self) -> str:
        """The option that names this stack, for a command that the user is told to run."""
        if self.aws_options != {}:  # Only a stack that was named has no options of its own.
            return f"--url {self.url}"
        return f"--stack {(self.target and self.target.env) or self.name}"

    @property
    def default_country(self) -> str | None:
        return self.parameters.get("SmsCountries", "")[:2] or None

    @cached_property
    def admin_key(self) -> str:
        key = os.environ.get("ONETIME_ADMIN_KEY", "")
        # A named key is used on a local stack too, so that its scopes can be tried there.
        is_tried_locally = self.is_local and key.startswith(NAMED_KEY_PREFIX)
        if self.aws_options is not None and not is_tried_locally:
            return str(self.read_secret("AdminSecret")["key"])
        if key:
            return key
        raise CommandError("Set ONETIME_ADMIN_KEY, or name the stack with --stack.")

    def how_to_read_the_admin_key(self) -> str:
        if self.is_local:
            return f"curl -s {self.url}/_local/config | jq -r .admin_key"
        secret = f"aws secretsmanager get-secret-value --secret-id {self.outputs['AdminSecret']}"
        for option in ("region", "profile"):
            if value := getattr(self.target, option, None):
                secret += f" --{option} {shlex.quote(value)}"
        return f"{secret} --query SecretString --output text | jq -r .key"

    @property
    def api(self) -> Onetime:
        """An operator can wait, so this waits out longer outages and limits than by default."""
        return Onetime(
            self.url, self.admin_key, http=self.http, timeout=35, retries=4, longest_wait=60
        )

    def _api_for(self, feature: str) -> Onetime:
        if not self.has(feature):
            raise CommandError(f"The stack has {feature} off. Deploy it with {feature}=on.")
        return self.api

    @property
    def accounts(self) -> Onetime:
        return self._api_for("Accounts")

    @property
    def redeem_codes(self) -> Onetime:
        return self._api_for("RedeemCodes")


@contextmanager
def connect(
    stack: str | None, url: str | None, target: Target | None = None
) -> Iterator[Connection]:
    """Connect, and turn any failure of AWS inside the block into one line."""
    if target and (stack or url):
        raise CommandError("--env names a stack already. Leave out --stack and --url.")
    if not target and bool(stack) == bool(url):
        raise CommandError("Name one stack: --stack NAME, or --url for `onetime dev`.")
    if url and not re.fullmatch(r"https?://[\w.-]+(:[0-9]{1,5})?(/\S*)?", url):
        raise CommandError(f"--url takes a URL such as http://127.0.0.1:8080, not {url}.")
    is_local = urlsplit(url or "").hostname in _LOOPBACK
    with httpx.Client(timeout=35, trust_env=not is_local) as http, explaining_aws_errors():
        if target := target or (_target_named(stack) if stack else None):
            yield _deployed(target.stack, target, http)
        elif stack:
            yield _deployed(stack, None, http)
        elif is_local and (local := _local(str(url).rstrip("/"), http)):
            yield local
        else:
            yield Connection(str(url).rstrip("/"), http)


def connect_if_needed(
    stack: str | None, url: str | None, *, dry_run: bool
) -> AbstractContextManager[Connection | None]:
    """A dry run can do without a stack, and then checks only the file."""
    return nullcontext() if dry_run and not (stack or url) else connect(stack, url)


def now_at(connection: Connection | None) -> int:
    return connection.now() if connection else int(time.time())


def _target_named(name: str) -> Target | None:
    """Find the stack of this name in the folder's file, or else the environment."""
    team = TeamFile.find()
    targets = team.targets() if team else []
    named = [t for t in targets if t.stack == name] or [t for t in targets if t.env == name]
    if len(named) > 1:
        choices = " or ".join(f"--stack {target.env}" for target in named if target.env)
        raise CommandError(f"onetime.toml has several stacks named {name}. Say {choices}.")
    return named[0] if named else None


def _deployed(name: str, target: Target | None, http: httpx.Client) -> Connection:
    session = session_for(target)
    connection = Connection("", http, name, aws_options={}, session=session, target=target)
    cloudformation = connection.aws("cloudformation")
    stack = describe_stack(cloudformation, name)
    if stack is None:
        region = cloudformation.meta.region_name
        raise CommandError(f"There is no stack {name} in {region}. Check the name and the region.")
    connection.parameters = parameters_of(stack)
    connection.outputs = outputs_of(stack)
    if "AdminSecret" not in connection.outputs:
        raise CommandError(f"The stack {name} is not Onetime, or has not finished deploying.")
    if "AuditLog" not in connection.outputs:
        raise CommandError(f"The stack {name} is older than this command. Deploy it first.")
    connection.url, endpoint = connection.outputs["Url"], cloudformation.meta.endpoint_url
    api, region = connection.outputs["ApiId"], cloudformation.meta.region_name
    connection.gateway_url = f"https://{api}.execute-api.{region}.amazonaws.com/live"
    if urlsplit(endpoint).hostname in _LOOPBACK:  # An emulator, whose stack has no URL on AWS.
        connection.url = connection.gateway_url = f"{endpoint}/_aws/execute-api/{api}/live"
    return connection


def _local(url: str, http: httpx.Client) -> Connection | None:
    try:
        response = http.get(f"{url}/_local/config")
    except httpx.TransportError:
        raise CommandError(f"Nothing answers at {url}. Start `onetime dev`.") from None
    if not response.is_success:
        return None
    config = response.json()
    options = {
        "endpoint_url": url,
        "region_name": config["region"],
        "aws_access_key_id": "test",
        "aws_secret_access_key": "test",
    }
    # The user's profile has no part in this, and may not even exist.
    no_profile = botocore.session.Session({"profile": (None, [], None, None)})
    session = boto3.Session(botocore_session=no_profile)
    return Connection(
        url,
        http,
        config["stack"],
        config["parameters"],
        config["outputs"],
        options,
        session,
        config["provider_url"],
        config["now"] - int(time.time()),
    )
