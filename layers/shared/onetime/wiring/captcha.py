"""The captcha, which is off until the stack has its keys."""

from onetime.abuse.captcha import Gate
from onetime.abuse.turnstile import Turnstile
from onetime.wiring.stack import once, root_key, secret, settings


@once
def gate() -> Gate:
    stack = settings()
    if not stack.turnstile_site_key:
        return Gate(None, root_key())
    captcha = Turnstile(
        url=stack.turnstile_url,
        site_key=stack.turnstile_site_key,
        secret=secret(stack.turnstile_secret),
        allowed_origins=stack.allowed_origins,
    )
    return Gate(captcha, root_key())
