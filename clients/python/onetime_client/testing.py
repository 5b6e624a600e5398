"""The pytest fixture `onetime_stack`: a local stack that starts once and is reset for each test."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from onetime_client import Onetime, RefusedError, verifying

_PASSWORD = "a phrase for local tests"  # noqa: S105


@dataclass
class LocalStack:
    url: str
    client: Onetime
    """Has the admin key."""
    _seconds_ahead: float = 0

    def messages(self, to: str = "") -> list[dict[str, Any]]:
        """Return what has been sent, oldest first, to one address in any spelling or to all."""
        self.control("drain")
        return list(self._ask("GET", "messages", params={"to": to}))

    def code(self, to: str = "") -> str:
        """Return the code in the newest message that has one."""
        return self._newest("code", to)

    def link(self, to: str = "") -> str:
        return self._newest("link", to)

    def events(self, kind: str | None = None) -> list[dict[str, Any]]:
        """Return the events so far, once their webhooks have been posted."""
        self.control("drain")
        return [event for event in self._ask("GET", "events") if kind in (None, event["type"])]

    def proof(self, to: str, purpose: str = "verify") -> str:
        """Verify an address, and return the proof that an app would send to your backend."""
        channel: Any = "email" if "@" in to else "sms"
        sent = self.client.send_code(channel=channel, to=to, purpose=purpose)
        right = self.client.check_code(verification_id=sent["verification_id"], code=self.code(to))
        self.advance(sent["resend_in"])  # So that the test can ask for the next code at once.
        return right["proof"]

    def session(self, email: str = "user@example.com", **account: Any) -> str:
        """Return a new session's token. The first call for an address makes its account."""
        password = account.setdefault("password", _PASSWORD)
        try:
            self.client.create_account(email=email, email_verified=True, **account)
        except RefusedError as error:
            if error.code != "LOGIN_TAKEN":
                raise
        return self.client.log_in(login=email, password=password)["token"]

    def advance(self, seconds: int) -> None:
        """Move the stack's clock, and the one by which this process judges tokens."""
        self.control("clock", advance=seconds)

    def control(self, name: str, /, **body: object) -> Any:
        """Post to any of the local stack's controls, as in `control("faults", sms="refuse")`."""
        answer = self._ask("POST", name, json=body)
        if name in ("clock", "reset"):
            self._seconds_ahead = answer["now"] - time.time()
        return answer

    def _newest(self, secret: str, to: str) -> str:
        found = [message[secret] for message in self.messages(to) if message[secret]]
        if not found:
            pytest.fail(f"No {secret} has been sent to {to or 'anyone'}.")
        return str(found[-1])

    def _ask(self, method: str, name: str, **parts: Any) -> Any:
        reply = self.client.http.request(method, f"{self.url}/_local/{name}", timeout=60, **parts)
        if not reply.is_success:
            pytest.fail(f"{reply.url} answered {reply.status_code}: {reply.text}")
        return reply.json()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("onetime_args", "Options for `onetime dev`, such as --countries US,CA.")


@pytest.fixture(scope="session")
def onetime_url(pytestconfig: pytest.Config) -> Iterator[str]:
    """Start `onetime dev`. To use one that is running, define a fixture with this name."""
    places = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    if not (program := shutil.which("onetime", path=places)):
        pytest.fail("The `onetime` command is not on the PATH. Install it from its repository.")
    options = shlex.split(pytestconfig.getini("onetime_args"))
    command = [program, "dev", "--port", "0", "--json", *options]
    # Its log goes to a file, since a pipe that nobody reads would fill up and stop it.
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("wb") as out:
        dev = subprocess.Popen(command, cwd=pytestconfig.rootpath, stdout=out, stderr=out)  # noqa: S603
        try:
            yield _announced_url(dev, log)
        finally:
            dev.terminate()
            dev.wait()


def _announced_url(dev: subprocess.Popen[bytes], log: Path) -> str:
    while dev.poll() is None:
        for line in log.read_bytes().splitlines(keepends=True):
            if line.startswith(b'{"url"') and line.endswith(b"\n"):
                return str(json.loads(line)["url"])
        time.sleep(0.05)
    pytest.fail(f"`onetime dev` did not start:\n{log.read_text(errors='replace')}", pytrace=False)


@pytest.fixture
def onetime_stack(onetime_url: str, monkeypatch: pytest.MonkeyPatch) -> Iterator[LocalStack]:
    """An empty stack on the real clock. Every client that reads the environment now calls it."""
    with Onetime() as client:
        stack = LocalStack(onetime_url, client)
        monkeypatch.setattr(verifying, "now", lambda: time.time() + stack._seconds_ahead)
        stack.control("reset")
        config = stack._ask("GET", "config")
        client.url, client.key = config["issuer"], config["admin_key"]
        monkeypatch.setenv("ONETIME_URL", config["issuer"])
        monkeypatch.setenv("ONETIME_KEY", config["admin_key"])
        monkeypatch.setenv("ONETIME_WEBHOOK_SECRET", config["webhook_secret"])
        yield stack
