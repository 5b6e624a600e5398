"""The routes under /_local with which a developer looks inside the stack."""

from typing import Any

from flask import Blueprint, request

from onetime.addresses.parsing import AddressParser
from onetime.core.building import built
from onetime.core.errors import RefusedError
from onetime.core.keys import read_secret
from onetime.core.policy import Policy
from onetime.core.settings import Settings
from onetime.outbox.webhooks import WebhookSender, receivers_secret
from onetime.wording.brands import Brands
from onetime_tools.local.resetting import Resetter
from onetime_tools.local.stack import LocalStack
from onetime_tools.local.switches import feature_settings, features
from onetime_tools.local.template import REGION
from onetime_tools.local.webhook_log import Posted
from onetime_tools.local.wire import client


def inspection(stack: LocalStack, webhooks: Posted, resetter: Resetter) -> Blueprint:
    routes = Blueprint("inspection", __name__, url_prefix="/_local")

    @routes.get("/config")
    def config() -> dict[str, Any]:
        return {
            "admin_key": read_secret(client("secretsmanager"), built(Settings).admin_secret)["key"],
            "webhook_secret": receivers_secret(built(WebhookSender).secret.current()),
            "issuer": stack.url,
            "stack": stack.template.stack_name,
            "region": REGION,
            "parameters": stack.template.parameters,
            "outputs": stack.template.outputs(),
            "brands": {brand.id: brand.name() for brand in built(Brands).all.values()},
            "countries": built(Settings).sms_countries,
            "captcha": bool(built(Settings).turnstile_site_key),
            "links": built(Policy).links.model_dump(),
            "run": resetter.run,
            "features": features(),
            "feature_settings": feature_settings(),
            "now": stack.clock.now(),
            "faults": faults_of(stack),
            "provider_url": built(Settings).twilio_url,
        }

    @routes.get("/env")
    def variables_for_sam_local() -> dict[str, Any]:
        endpoint = request.args.get("endpoint", stack.url)
        return {"Parameters": {**stack.environment, "AWS_ENDPOINT_URL": endpoint}}

    @routes.get("/messages")
    def messages() -> list[dict[str, Any]]:
        to = request.args.get("to") and _address(request.args["to"])
        return [message for message in stack.providers.inbox if not to or message["to"] == to]

    @routes.get("/events")
    def events() -> list[dict[str, Any]]:
        return stack.providers.events

    @routes.get("/webhooks")
    def posted_webhooks() -> Posted:
        return webhooks

    @routes.post("/webhooks")
    def take_a_webhook() -> tuple[str, int]:
        return "", 204

    routes.add_url_rule("/table", view_func=stack.items)
    return routes


def faults_of(stack: LocalStack) -> dict[str, Any]:
    return {**stack.providers.faults, "providers": stack.providers.faults_by_name}


def _address(typed: str) -> str:
    # An unescaped + in a query string arrives as a space.
    typed = typed.strip().replace(" ", "+") if "@" in typed else typed
    typed = "+" + typed[1:] if typed.startswith(" ") else typed
    try:
        return built(AddressParser).either(typed).value
    except RefusedError:
        return typed
