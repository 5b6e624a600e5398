"""The captcha, which is off until the stack has its keys."""

from onetime.abuse.captcha import Gate
from onetime.wiring.stack import once, root_key, secret, settings


@once
def gate() -> Gate:
    stack = settings()
    if not stack.turnstile_site_key:
        return Gate(None, root_key())
    from onetime.abuse.turnstile import Turnstile  # Only a stack with a captcha loads it.

    captcha = Turnstile(
        url=stack.turnstile_url,
        site_key=stack.turnstile_site_key,
        secret=secret(stack.turnstile_secret),
        allowed_origins=stack.allowed_origins,
    )
    return Gate(captcha, root_key())
