"""Example answers, put together from a likely value for each field's name."""

from typing import Any

_TOKEN = "eyJhbGciOiJFUzI1NiJ9.…"  # noqa: S105
_VALUES: dict[str, Any] = {
    "features": {"Accounts": True, "Links": True, "RedeemCodes": False, "TwilioVerify": False},
    "claims": {"role": "admin"},
    "credential_id": "Zk3vYq8nT1wLc5Rr0XaB7g",
    "device": "okhttp/4.12.0",
    "issuer": "https://verify.example.com",
    "jwks_uri": "https://verify.example.com/.well-known/jwks.json",
    "user_handle_prefix": "mC1x0Yb7",
    "about": "Pay 39.99 to Acme",
    "account_id": "5f0c1e7a9b2d4c68a3e1f07d6b9c2a41",
    "attempts_left": 5,
    "backup_codes": ["7Q2M-9AXK-41TD-W8RB"],
    "backup_codes_left": 10,
    "benefit": {"percent_off": 15},
    "by_country": {"US": {"per_hour": 800, "per_day": 4000}},
    "campaign": "spring",
    "code": "7Q2M9AXK",
    "code_length": 6,
    "correlation_id": "8eJt-QnKZAFjnWDBId3Egg",
    "country": "KR",
    "device_token": "mC1x0Yb7KpQ2sT9v.0.Zk3vYq8nT1wLc5Rr0XaB7g",
    "email": "kim@example.com",
    "expires_in": 600,
    "guess_odds": 14_105_549,
    "id": "spring",
    "kind": "code",
    "length": 8,
    "link_id": "Zk3vYq8nT1wLc5Rr0XaB7g",
    "max_uses": 1,
    "min_guess_odds": 1_000_000,
    "options": {"origination": "+12025550100"},
    "phone": "+821023456789",
    "policy_digest": "3fa94c1be207",
    "provider": "sns",
    "proof": _TOKEN,
    "purpose": "sign_up",
    "brand": "default",
    "brands": {"default": "verify@shop.example"},
    "qr_svg": "<svg …></svg>",
    "recipient_token": "1772461200000.Zk3vYq8nT1wLc5Rr0XaB7g",
    "redemption_id": "9d1b6c0e4f7a42d3b58e0c6a1f2d7e93",
    "reference": "order-1042",
    "refresh_token": "Zk3vYq8nT1wLc5Rr0XaB7g.q3Jv0n8m…",
    "refused": {"country_allowance": 12},
    "refusing": {"korea": "key_limited_by_address"},
    "remaining": 200_000,
    "resend_in": 5,
    "secret": "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ",
    "sends_left": 2,
    "size": 200_000,
    "status_token": "kQ2x8Vd0Jm7cT1wLc5Rr0XaB7g…",
    "subject": "user-1042",
    "target": "+5511",
    "covers": {"BR": "part"},
    "to": "+821023456789",
    "token": _TOKEN,
    "uri": "otpauth://totp/Shop:kim?secret=GEZD…&issuer=Shop",
    "username": "kim",
    "version": "0.3.0",
    "verification_id": "3T5uu1p5j9LeRod-rqeTVWsAOdS_tsLq…",
}
_BY_TYPE = {
    "integer": 0,
    "boolean": False,
    "string": "",
    "null": None,
    "date": "2030-06-01",
    "date-time": "2030-06-01T00:00:00Z",
}


def example_of(schema: dict[str, Any], schemas: dict[str, Any], name: str = "") -> Any:
    if schema.get("examples"):
        return schema["examples"][0]
    if name in ("backup_codes", "benefit", "options") or schema.get("additionalProperties"):
        return _VALUES[name]
    if isinstance(schema.get("default"), list):
        return schema["default"]
    if "$ref" in schema:
        return example_of(schemas[schema["$ref"].rpartition("/")[2]], schemas, name)
    if fields := schema.get("properties"):
        return {field: example_of(inner, schemas, field) for field, inner in fields.items()}
    if "anyOf" in schema:
        return _VALUES.get(name) if "$ref" not in schema["anyOf"][0] else None
    if "items" in schema:
        return [example_of(schema["items"], schemas)]
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return choices[0]
    return _VALUES.get(name, _BY_TYPE[schema.get("format", schema["type"])])
