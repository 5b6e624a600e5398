"""`onetime keys rotate`: replace the signing key or the admin key, with an overlap."""

import json
import secrets
from typing import Annotated, Any, Literal

import typer

from onetime.core.clock import DAY, HOUR, MINUTE, moment
from onetime.core.keys import SECRET_CACHE_SECONDS
from onetime.core.tokens import JWKS_CACHE_SECONDS
from onetime_tools.command.connection import StackOption, UrlOption, connect
from onetime_tools.output import AsJson, print_facts, print_json

app = typer.Typer(help="Rotate keys. The root key is never replaced.", no_args_is_help=True)

# A new signing key is published this long before it signs, so that no cache can lack it.
_NOTICE = SECRET_CACHE_SECONDS + JWKS_CACHE_SECONDS + MINUTE
_LONGEST_TOKEN_LIFE = DAY


@app.command()
def rotate(
    key: Annotated[Literal["signing", "admin"], typer.Argument()],
    stack: StackOption = None,
    url: UrlOption = None,
    overlap_hours: Annotated[
        int, typer.Option(min=1, max=90 * 24, help="How long the old admin key keeps working.")
    ] = 24,
    leaked: Annotated[
        bool,
        typer.Option("--leaked", help="End the old keys now, and every token that they signed."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make a new key. What the old one signed stays valid until it expires."""
    with connect(stack, url) as connection:
        manager, now = connection.aws("secretsmanager"), connection.now()
        secret_id = connection.outputs[f"{key.title()}Secret"]
        used_from = now + _NOTICE if key == "signing" and not leaked else now
        until = used_from + (_LONGEST_TOKEN_LIFE if key == "signing" else overlap_hours * HOUR)

        old: dict[str, Any] = json.loads(
            manager.get_secret_value(SecretId=secret_id)["SecretString"]
        )
        earlier = old.pop("retired", [])
        retired = (
            [] if leaked else [old | {"until": until}, *(k for k in earlier if k["until"] > now)]
        )
        new = {"key": secrets.token_hex(32), "used_from": used_from, "retired": retired}
        manager.put_secret_value(SecretId=secret_id, SecretString=json.dumps(new))

    report = {
        "secret": secret_id,
        "new_key_used_from": moment(used_from).isoformat(),
        "old_key_works_until": moment(now + SECRET_CACHE_SECONDS if leaked else until).isoformat(),
    }
    if key == "admin":
        report["read_it_with"] = connection.how_to_read_the_admin_key()
    (print_json if as_json else print_facts)(report)
