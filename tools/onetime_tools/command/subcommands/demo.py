"""`onetime demo`: one verification over HTTP, step by step."""

import json
import logging
from dataclasses import dataclass, field
from typing import Any

import httpx
import jwt

from onetime.core import telemetry
from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, console, print_json


def demo(as_json: AsJson = False) -> None:
    """Start a local stack, verify a phone number over HTTP, and exit."""
    from onetime_tools.local.app import served_stack

    with served_stack() as stack, httpx.Client(base_url=stack.url, trust_env=False) as http:
        telemetry.logger().setLevel(logging.ERROR)
        walk = _Walk(http, quiet=as_json)
        _verify_a_phone(walk)
    if as_json:
        print_json(walk.steps)
    else:
        console.print("\nVerified. `onetime dev` lets you try it yourself.", style="bold green")


@dataclass
class _Walk:
    http: httpx.Client
    quiet: bool
    steps: list[dict[str, Any]] = field(default_factory=list)

    def post(self, title: str, path: str, body: dict[str, str], *, expect: int) -> Any:
        response = self.http.post(path, json=body)
        self.show(title, f"POST {path} {_brief(body)}", response.json(), response.status_code)
        if response.status_code != expect:
            raise CommandError(f"That should have been a {expect}, not a {response.status_code}.")
        return response.json()

    def show(self, title: str, action: str, result: dict[str, Any], status: int = 200) -> None:
        self.steps.append({"step": title, "status": status, "result": result})
        if not self.quiet:
            console.print(f"\n{len(self.steps)}. {title}", style="bold")
            console.print(f"   {action}", style="dim")
            console.print(
                f"   {status} {_brief(result)}", style="green" if status < 400 else "yellow"
            )


def _verify_a_phone(walk: _Walk) -> None:
    send = {"channel": "sms", "to": "010-2345-6789", "purpose": "sign_up"}
    sent = walk.post("The app asks for a code.", "/v1/codes", send, expect=201)

    sms = walk.http.get("/_local/messages").json()[-1]
    walk.show("The SMS arrives.", "GET /_local/messages", {"to": sms["to"], "text": sms["text"]})

    path, right = "/v1/codes/check", {"verification_id": sent["verification_id"]}
    right["code"] = sms["code"]
    typo = right | {"code": sms["code"][:-1] + str((int(sms["code"][-1]) + 1) % 10)}
    walk.post("A typo costs one attempt.", path, typo, expect=400)
    proof = walk.post("The right code yields a proof.", path, right, expect=200)["proof"]
    walk.post("It works once.", path, right, expect=409)

    keys = jwt.PyJWKSet.from_dict(walk.http.get("/.well-known/jwks.json").json())
    key = keys[jwt.get_unverified_header(proof)["kid"]]
    claims = jwt.decode(proof, key, algorithms=["ES256"], audience="onetime:proof")
    walk.show("Any JWT library verifies the proof.", "GET /.well-known/jwks.json", claims)

    admin_key = walk.http.get("/_local/config").json()["admin_key"]
    walk.http.headers["Authorization"] = f"Bearer {admin_key}"
    path, spend = "/v1/admin/proofs/consume", {"proof": proof, "purpose": "sign_up"}
    walk.post("The backend consumes it.", path, spend, expect=200)
    walk.post("That works once too.", path, spend, expect=409)


def _brief(document: dict[str, Any]) -> str:
    shown = {
        name: f"{value[:12]}…" if name in ("verification_id", "proof") else value
        for name, value in document.items()
        if name not in ("title", "status")
    }
    return json.dumps(shown, ensure_ascii=False)
