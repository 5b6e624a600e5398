"""A stand-in for Cloudflare Turnstile, which the real adapter and the real widget page call."""

import secrets
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from flask import Flask, Response, request

from onetime.core.clock import Clock
from onetime_tools.local.providers import Fault

SITE_KEY = "local-site-key"
SECRET_KEY = "local-secret-key"  # noqa: S105
CAPTCHA_ON = {"TurnstileSiteKey": SITE_KEY, "TurnstileSecretKey": SECRET_KEY}
_TOKEN_LIFE = 300


@dataclass
class _Token:
    action: str
    hostname: str
    solved_at: int
    spent_by: str | None = None


@dataclass
class TurnstileStandIn:
    clock: Clock
    faults: dict[str, Fault]
    _tokens: dict[str, _Token] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def solve(self, action: str, hostname: str) -> str:
        token = secrets.token_urlsafe(32)
        self._tokens[token] = _Token(action, hostname, self.clock.now())
        return token

    def app(self) -> Flask:
        app = Flask(__name__, static_folder="playground")
        app.add_url_rule("/turnstile/v0/siteverify", view_func=self._siteverify, methods=["POST"])
        app.add_url_rule(
            "/turnstile/v0/api.js", "script", lambda: app.send_static_file("widget.js")
        )

        @app.get("/widget")
        def widget() -> Response:
            return app.send_static_file("widget.html")

        @app.post("/widget")
        def solve() -> str:
            return self.solve(request.args["action"], request.args["hostname"])

        return app

    def _siteverify(self) -> tuple[Any, int]:
        if self.faults["captcha"] == "refuse":
            return {"success": False, "error-codes": ["internal-error"]}, 500
        with self._lock:
            verdict = self._judge(request.get_json(silent=True) or request.form)
        if self.faults["captcha"] == "timeout":
            return "Gateway Timeout", 504
        return verdict, 200 if verdict["success"] else 400

    def _judge(self, question: Any) -> dict[str, Any]:
        token = self._tokens.get(question.get("response", ""))
        asker = question.get("idempotency_key") or secrets.token_hex()
        if question.get("secret") != SECRET_KEY:
            return {"success": False, "error-codes": ["invalid-input-secret"]}
        if token is None:
            return {"success": False, "error-codes": ["invalid-input-response"]}
        if token.spent_by not in (None, asker) or self.clock.now() >= token.solved_at + _TOKEN_LIFE:
            return {"success": False, "error-codes": ["timeout-or-duplicate"]}
        token.spent_by = asker
        return {
            "success": True,
            "error-codes": [],
            "challenge_ts": datetime.fromtimestamp(token.solved_at, UTC).isoformat(),
            "hostname": token.hostname,
            "action": token.action,
        }
