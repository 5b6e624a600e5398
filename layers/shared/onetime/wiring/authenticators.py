"""Authenticator apps."""

from onetime.authenticators.enrolment import Enroller
from onetime.authenticators.judge import AuthenticatorJudge
from onetime.authenticators.subjects import SubjectAuthenticators
from onetime.wiring.stack import clock, once, policy, replays, root_key, settings, table


@once
def authenticator_judge() -> AuthenticatorJudge:
    return AuthenticatorJudge(policy().authenticators, root_key(), clock())


@once
def enroller() -> Enroller:
    return Enroller(settings().app_name, root_key(), clock())


@once
def subject_authenticators() -> SubjectAuthenticators:
    return SubjectAuthenticators(
        judge=authenticator_judge(),
        enroller=enroller(),
        replays=replays(),
        table=table(),
        root=root_key(),
        clock=clock(),
    )
