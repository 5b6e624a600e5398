"""Named keys, without the command."""

import json

from onetime.core.api_keys import digest_of_key
from onetime_tools.local import wire


def store_keys(app, scopes_by_name):
    """Write the secret behind the local stack's back, which would otherwise forget its copies."""
    keys = {
        name: {"digest": digest_of_key(f"otk_{name}"), "scopes": scopes}
        for name, scopes in scopes_by_name.items()
    }
    wire.client("secretsmanager").put_secret_value(
        SecretId=app.stack.environment["API_KEYS_SECRET"], SecretString=json.dumps({"keys": keys})
    )
