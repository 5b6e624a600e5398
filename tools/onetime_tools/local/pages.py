"""The local stack's pages: the playground, the API reference, and the way into the console."""

import json

from flask import Blueprint, redirect, send_from_directory
from flask_swagger_ui import get_swaggerui_blueprint
from werkzeug import Response

from onetime.core.api_keys import NAMED_KEY_PREFIX, Scope, digest_of_key
from onetime.core.building import built
from onetime.core.keys import read_secret
from onetime.core.settings import Settings
from onetime_tools import project
from onetime_tools.local import wire
from onetime_tools.local.provision import ADMIN_KEY
from onetime_tools.local.stack import LocalStack

_CONSOLE_KEY = f"{NAMED_KEY_PREFIX}local-console-key"
_WHERE_MESSAGES_ARRIVE = (
    "Nothing reaches a real phone or inbox here. Codes and links arrive in the "
    "[playground's inbox](/), and as JSON at [/_local/messages](/_local/messages)."
)


def pages(stack: LocalStack) -> list[Blueprint]:
    routes = Blueprint(
        "pages", __name__, static_folder="playground", static_url_path="/_local/playground"
    )
    routes.add_url_rule("/", "playground", lambda: routes.send_static_file("index.html"))
    routes.add_url_rule("/_local/openapi.json", view_func=_local_openapi)

    @routes.get("/_local/client/<name>")
    def client(name: str) -> Response:
        return send_from_directory(project.CLIENT, name)

    @routes.get("/_local/console")
    def console() -> Response:
        _store_console_key(stack.clock.now())
        stack.cold_start()
        stack.warm_up()
        return redirect(f"/console#key={_CONSOLE_KEY}")

    reference = {"app_name": "Onetime API", "validatorUrl": None, "layout": "BaseLayout"}
    return [routes, get_swaggerui_blueprint("/_local/docs", "/_local/openapi.json", reference)]


def _local_openapi() -> Response:
    api = json.loads(project.OPENAPI.read_bytes())
    key = f"Under **Authorize**, the admin key is `{ADMIN_KEY}`."
    api["info"]["description"] += f"\n\n{_WHERE_MESSAGES_ARRIVE} {key}"
    api["paths"]["/v1/codes"]["post"]["description"] += f"\n\n{_WHERE_MESSAGES_ARRIVE}"
    return Response(json.dumps(api), mimetype="application/json")  # Flask would sort its paths.


def _store_console_key(now: int) -> None:
    """It is made on demand, so that a stack starts with no named keys, as a deployed one does."""
    manager, secret_id = wire.client("secretsmanager"), built(Settings).api_keys_secret
    document = read_secret(manager, secret_id)
    document["keys"]["local-console"] = {
        "digest": digest_of_key(_CONSOLE_KEY),
        "scopes": [Scope.SUPPORT, Scope.BLOCKS, Scope.SURGE, Scope.CAMPAIGNS],
        "created_at": now,
    }
    manager.put_secret_value(SecretId=secret_id, SecretString=json.dumps(document))
