"""Sign-up, resend and recovery."""

from onetime.accounts.job_requests import JobRequests
from onetime.accounts.recover_by_email import EmailRecovery
from onetime.accounts.recover_by_sms import SmsRecovery
from onetime.accounts.resend_link import ResendLink
from onetime.accounts.sign_up import SignUp
from onetime.wiring.account_store import account_store
from onetime.wiring.addresses import addresses
from onetime.wiring.captcha import gate
from onetime.wiring.delivery import admission
from onetime.wiring.stack import clock, once, policy, replays, root_key, settings, table


@once
def job_requests() -> JobRequests:
    return JobRequests(
        admission=admission(),
        gate=gate(),
        replays=replays(),
        table=table(),
        root=root_key(),
        clock=clock(),
    )


@once
def sign_up() -> SignUp:
    return SignUp(job_requests(), policy().links, is_open=settings().public_sign_up)


@once
def resend_link() -> ResendLink:
    return ResendLink(job_requests(), policy().links)


@once
def email_recovery() -> EmailRecovery:
    return EmailRecovery(job_requests(), account_store(), policy().links)


@once
def sms_recovery() -> SmsRecovery:
    return SmsRecovery(
        requests=job_requests(),
        accounts=account_store(),
        addresses=addresses(),
        policy=policy().recovery,
        root=root_key(),
    )
