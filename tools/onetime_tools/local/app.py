"""Everything on the local stack's one port: the API, the playground, the controls and AWS."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, request
from flask_cors import CORS
from werkzeug import Response

from onetime_tools.local.controls import controls
from onetime_tools.local.gateway import Gateway
from onetime_tools.local.inspection import inspection
from onetime_tools.local.pages import pages
from onetime_tools.local.resetting import Resetter
from onetime_tools.local.server import listen, serving
from onetime_tools.local.stack import LocalStack, local_stack
from onetime_tools.local.webhook_log import Posted, noting_webhooks

# 10.0.2.2 is how the Android emulator reaches its host.
_OWN_HOSTS = {"127.0.0.1", "localhost", "host.docker.internal", "10.0.2.2"}
_CHANGES_OF_A_SECRET = ("secretsmanager.PutSecretValue", "secretsmanager.UpdateSecretVersionStage")
_OWN_PAGES = r"http://(localhost|127\.0\.0\.1)(:\d+)?$"


def create_app(stack: LocalStack, webhooks: Posted | None = None) -> Flask:
    app = Flask(__name__, static_folder=None)
    posted = [] if webhooks is None else webhooks
    resetter = Resetter(stack, posted)
    for routes in (inspection(stack, posted, resetter), controls(stack, resetter), *pages(stack)):
        app.register_blueprint(routes)
    CORS(app, resources={"/_local/*": {"origins": [_OWN_PAGES]}})
    gateway = Gateway(stack)

    @app.before_request
    def route() -> Response | None:
        # A page that rebinds its own name to 127.0.0.1 could otherwise read the inbox.
        if urlsplit(request.host_url).hostname not in _OWN_HOSTS:
            return Response("Reach the local stack as 127.0.0.1 or localhost.\n", 421)
        # CORS keeps a foreign page from reading a control's answer, but not from working it.
        origin = request.origin if request.path.startswith("/_local/") else None
        if request.method == "POST" and origin and urlsplit(origin).hostname not in _OWN_HOSTS:
            return Response("Only pages on this machine may use the controls.\n", 403)
        if request.headers.get("Authorization", "").startswith("AWS4-HMAC-SHA256"):
            if request.headers.get("X-Amz-Target", "").endswith(".FilterLogEvents"):
                stack.deliver_logs()  # Only a reader of the audit log can tell when they arrive.
            response = stack.providers(request)
            if request.headers.get("X-Amz-Target") in _CHANGES_OF_A_SECRET:
                stack.cold_start()  # A new key shows at once, not when the functions look again.
            return response
        return gateway(request) if request.routing_exception else None

    return app


@contextmanager
def served_stack(port: int = 0, **options: Any) -> Iterator[LocalStack]:
    """Run a `local_stack` with its workers and its HTTP server."""
    listener, url = listen(port)
    with (
        listener,
        local_stack(url, may_gain_providers=True, **options) as stack,
        noting_webhooks() as webhooks,
        stack.sources.running(stack.providers.written),
        serving(create_app(stack, webhooks), listener),
    ):
        yield stack
