"""What keeps an account's owner out, if anything does."""

from collections.abc import Iterator

from onetime.accounts.support import AccountReport
from onetime.authenticators.support import AuthenticatorReport
from onetime.core.api_keys import Scope
from onetime.passkeys.state import PasskeyView
from onetime.support.findings import Conclusion, Findings, Happening
from onetime.support.story.next_steps import NextSteps
from onetime.support.story.words import Reader, counted, duration

NO_ACCOUNT = Conclusion(
    tone="warning",
    text="No account has this login.",
    next_step="Check its spelling, or look up their e-mail address or phone number.",
)
ACTIVE = Conclusion(
    tone="good",
    text="The account is active, and nothing on record keeps its owner out.",
    next_step="If they cannot log in, check which login they type.",
)
_TEMPORARY_PASSWORDS = {
    "expired": "The temporary password has expired.",
    "attempts_exceeded": "The temporary password stopped working after too many wrong ones.",
}


def signing_up(of_the_address: list[Conclusion]) -> Conclusion:
    """Say that a sign-up is unconfirmed. What to do depends on what became of its mail."""
    return Conclusion(
        tone="warning",
        text="They have signed up, but have no account until they confirm the mailed link.",
        next_step=of_the_address[0].next_step if of_the_address else "Have them sign up again.",
    )


def conclusions(account: AccountReport, steps: NextSteps) -> Iterator[Conclusion]:
    reader = steps.reader
    if account.status == "SUSPENDED":
        yield Conclusion(
            tone="bad",
            text="The account is suspended, so it can neither log in nor be recovered.",
            next_step=reader.step(Scope.ACCOUNTS, "reinstate it if that is a mistake"),
        )
        return
    if account.status == "PENDING_EMAIL_VERIFICATION":
        yield Conclusion(
            tone="warning",
            text="The account cannot log in until its e-mail address is confirmed.",
            next_step=f"{steps.recover} Its link confirms the address.",
        )
    elif not (account.has_password or account.passkeys):
        step = f"{steps.recover} A login by code needs no password, if your app offers that."
        yield Conclusion(tone="neutral", text="The account has no password.", next_step=step)
    if account.authenticator and account.authenticator.wait:
        told = of_authenticator(account.authenticator, Scope.ACCOUNTS, reader)
        yield told.but(next_step=steps.app_code)
    temporary = account.temporary_password
    if temporary and temporary.state in _TEMPORARY_PASSWORDS:
        yield Conclusion(
            tone="warning",
            text=_TEMPORARY_PASSWORDS[temporary.state],
            next_step=steps.log_in,
        )


def happenings(account: AccountReport) -> Iterator[Happening]:
    if account.authenticator and account.authenticator.confirmed_at:
        text = "An authenticator app was added."
        yield Happening(at=account.authenticator.confirmed_at, tone="neutral", text=text)


def factors_happenings(findings: Findings) -> Iterator[Happening]:
    for passkey in findings.account.passkeys if findings.account else findings.passkeys:
        facts = {"Passkey": passkey.id} | ({"Name": passkey.name} if passkey.name else {})
        text = "A passkey was added."
        yield Happening(at=passkey.created_at, tone="neutral", text=text, facts=facts)
        if passkey.last_used_at:
            text = "A passkey was last used."
            yield Happening(at=passkey.last_used_at, tone="good", text=text, facts=facts)
    for session in findings.sessions:
        facts = {"Session": session.id} | ({"Device": session.device} if session.device else {})
        text = "A session began, and is still open."
        yield Happening(at=session.created_at, tone="good", text=text, facts=facts)


def of_passkeys(passkeys: list[PasskeyView], scope: Scope, reader: Reader) -> Conclusion:
    """Say how many passkeys there are. `scope` is what a key needs to remove one."""
    step = reader.step(scope, "remove one that is lost, once they have proved who they are")
    text = f"They have {counted(len(passkeys), 'passkey')}."
    return Conclusion(tone="neutral", text=text, next_step=step)


def of_authenticator(app: AuthenticatorReport | None, scope: Scope, reader: Reader) -> Conclusion:
    """Say what state an authenticator is in. `scope` is what a key needs to remove it."""
    if app is None or app.confirmed_at is None:
        return Conclusion(
            tone="neutral",
            text="No authenticator app has been confirmed.",
            next_step="To add one, they scan its QR code and then enter its first code.",
        )
    step = reader.step(scope, "remove it if they have lost it and have proved who they are")
    if app.backup_codes_left:
        step = f"They can use a backup code, and have {app.backup_codes_left} left."
    if app.wait:
        text = f"After wrong codes, the authenticator's are refused for {duration(app.wait)} more."
        return Conclusion(tone="warning", text=text, next_step=step)
    text = f"The authenticator is in use, with {counted(app.misses, 'wrong code')} in the last day."
    return Conclusion(tone="good", text=text, next_step=step)
