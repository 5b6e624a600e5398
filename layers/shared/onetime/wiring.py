"""Builds each object once per process.

Factories import what they build, so a cold start loads only what its own operation needs.
"""

from __future__ import annotations

import os
from functools import cache, partial
from typing import TYPE_CHECKING

from onetime import cold_start  # noqa: F401
from onetime.core import aws
from onetime.core.clock import DAY, HOUR, Clock, SystemClock
from onetime.core.keys import RootKey, Secret
from onetime.core.policy import Policy, load_policy
from onetime.core.settings import Settings
from onetime.core.table import Table

if TYPE_CHECKING:
    from onetime.abuse.attempts import Attempts
    from onetime.abuse.budgets import Budgets
    from onetime.abuse.captcha import Gate
    from onetime.abuse.counters import Counters
    from onetime.abuse.limiter import Limiter
    from onetime.abuse.message_guard import MessageGuard
    from onetime.accounts.admin import AccountAdmin
    from onetime.accounts.anonymous import AnonymousRequests
    from onetime.accounts.confirm import LinkConfirmer
    from onetime.accounts.devices import Devices
    from onetime.accounts.login import Authenticator
    from onetime.accounts.passwords import Passwords
    from onetime.accounts.self_service import SelfService
    from onetime.accounts.sessions import Sessions
    from onetime.accounts.store import AccountStore
    from onetime.codes.check import CodeChecker
    from onetime.codes.proofs import ProofConsumer
    from onetime.codes.send import CodeSender
    from onetime.codes.store import CodeStore
    from onetime.core.tokens import Tokens
    from onetime.delivery.composer import Composer
    from onetime.delivery.feedback import FeedbackRecorder
    from onetime.delivery.messages import Sender
    from onetime.delivery.recipients import Recipients
    from onetime.delivery.relay import Relay
    from onetime.delivery.worker import Worker
    from onetime.links.mailer import LinkIssuer
    from onetime.links.store import LinkStore
    from onetime.links.team_links import TeamLinks
    from onetime.redeem.campaigns import Campaigns
    from onetime.redeem.issuing import CodeIssuer
    from onetime.redeem.redeeming import Redeemer
    from onetime.redeem.store import RedeemStore
    from onetime.support.lookup import Lookup


@cache
def settings() -> Settings:
    return Settings.from_environment(os.environ)


@cache
def policy() -> Policy:
    return load_policy()


def clock() -> Clock:
    return SystemClock()


@cache
def table() -> Table:
    return Table(aws.client("dynamodb"), settings().table_name)


def _secret(secret_id: str) -> Secret:
    return Secret(aws.client("secretsmanager"), secret_id, clock())


@cache
def root_key() -> RootKey:
    return RootKey(_secret(settings().root_secret).current())


@cache
def admin_secret() -> Secret:
    return _secret(settings().admin_secret)


@cache
def tokens() -> Tokens:
    from onetime.core.tokens import Tokens

    return Tokens(_secret(settings().signing_secret), clock())


@cache
def recipients() -> Recipients:
    from onetime.delivery.recipients import Recipients

    return Recipients(settings().sms_countries, email_enabled=bool(settings().email_sender))


@cache
def composer() -> Composer:
    from onetime.delivery.composer import Composer
    from onetime.delivery.texts import Texts

    texts = Texts(policy().texts, policy().messages.default_locale)
    return Composer(texts, policy().messages, settings().app_name)


@cache
def sender() -> Sender:
    from onetime.delivery.senders import FunctionSender, SenderByChannel, SesSender, SnsSender

    stack = settings()

    def sms() -> Sender:
        if stack.sms_function:
            region = stack.sms_function.split(":")[3]
            return FunctionSender(aws.client("lambda", region), stack.sms_function)
        client = aws.client("sns", stack.sms_region)
        return SnsSender(client, stack.sms_sender_id, stack.sms_origination_number)

    def email() -> Sender:
        return SesSender(
            aws.client("sesv2"), stack.email_sender, stack.app_name, stack.mail_configuration
        )

    return SenderByChannel({"sms": sms, "email": email})


@cache
def gate() -> Gate:
    from onetime.abuse.captcha import Gate

    stack = settings()
    if not stack.turnstile_site_key:
        return Gate(None, root_key())
    from onetime.abuse.turnstile import Turnstile

    secret = _secret(stack.turnstile_secret)
    captcha = Turnstile(
        stack.turnstile_url, stack.turnstile_site_key, secret, stack.allowed_origins
    )
    return Gate(captcha, root_key())


@cache
def counters() -> Counters:
    from onetime.abuse.counters import Counters

    return Counters(table(), clock())


@cache
def limiter() -> Limiter:
    from onetime.abuse.limiter import Limiter

    return Limiter(table(), counters(), policy().limits, root_key(), clock())


@cache
def attempts() -> Attempts:
    from onetime.abuse.attempts import Attempts

    return Attempts(limiter(), table(), clock())


@cache
def budgets() -> Budgets:
    from onetime.abuse.budgets import Budgets

    stack = settings()
    by_channel = {
        "sms": {HOUR: stack.sms_per_hour, DAY: stack.sms_per_day},
        "email": {HOUR: stack.mails_per_hour},
    }
    return Budgets(table(), counters(), limiter(), by_channel, clock())


@cache
def message_guard() -> MessageGuard:
    from onetime.abuse.message_guard import MessageGuard

    return MessageGuard(gate(), limiter(), budgets(), table(), settings().public_sending)


@cache
def code_store() -> CodeStore:
    from onetime.codes.store import CodeStore

    return CodeStore(table(), policy().codes)


@cache
def code_sender() -> CodeSender:
    from onetime.codes.send import CodeSender
    from onetime.codes.slots import Slots

    return CodeSender(
        code_store(),
        Slots(code_store(), message_guard()),
        recipients(),
        composer(),
        sender(),
        message_guard(),
        policy().codes,
        root_key(),
        clock(),
    )


@cache
def code_checker() -> CodeChecker:
    from onetime.codes.check import CodeChecker

    return CodeChecker(code_store(), tokens(), gate(), policy().codes, root_key(), clock())


@cache
def proof_consumer() -> ProofConsumer:
    from onetime.codes.proofs import ProofConsumer

    return ProofConsumer(table(), tokens(), root_key())


@cache
def link_store() -> LinkStore:
    from onetime.links.store import LinkStore

    return LinkStore(table(), root_key())


@cache
def link_issuer() -> LinkIssuer:
    from onetime.delivery.pace import Pace
    from onetime.links.mailer import LinkIssuer

    return LinkIssuer(link_store(), Pace(table()), policy().links, root_key())


@cache
def team_links() -> TeamLinks:
    from onetime.links.team_links import TeamLinks

    return TeamLinks(
        link_issuer(), table(), recipients(), message_guard(), policy().links, root_key(), clock()
    )


@cache
def accounts() -> AccountStore:
    from onetime.accounts.store import AccountStore

    return AccountStore(table(), root_key(), clock())


@cache
def passwords() -> Passwords:
    from onetime.accounts.passwords import Passwords

    return Passwords(root_key(), policy().accounts.min_password_length, settings().app_name)


@cache
def devices() -> Devices:
    from onetime.accounts.devices import Devices

    return Devices(root_key(), clock())


@cache
def sessions() -> Sessions:
    from onetime.accounts.sessions import Sessions

    return Sessions(
        accounts(),
        devices(),
        table(),
        tokens(),
        policy().accounts,
        policy().recovery,
        root_key(),
        clock(),
    )


@cache
def authenticator() -> Authenticator:
    from onetime.accounts.login import Authenticator
    from onetime.accounts.temporary_login import TemporaryLogin

    temporary = TemporaryLogin(accounts(), sessions(), policy().recovery, root_key(), clock())
    return Authenticator(
        accounts(), sessions(), devices(), passwords(), temporary, gate(), attempts(), table()
    )


@cache
def anonymous_requests() -> AnonymousRequests:
    from onetime.accounts.anonymous import AnonymousRequests

    return AnonymousRequests(
        accounts(),
        table(),
        recipients(),
        message_guard(),
        policy().links,
        policy().recovery,
        settings().public_sign_up,
        root_key(),
        clock(),
    )


@cache
def link_confirmer() -> LinkConfirmer:
    from onetime.accounts.confirm import LinkConfirmer

    return LinkConfirmer(
        link_store(),
        accounts(),
        sessions(),
        devices(),
        authenticator(),
        passwords(),
        table(),
        settings().public_sign_up,
        root_key(),
        clock(),
    )


@cache
def self_service() -> SelfService:
    from onetime.accounts.self_service import SelfService

    return SelfService(
        accounts(),
        sessions(),
        devices(),
        authenticator(),
        passwords(),
        recipients(),
        message_guard(),
        policy().links,
        clock(),
    )


@cache
def account_admin() -> AccountAdmin:
    from onetime.accounts.admin import AccountAdmin

    return AccountAdmin(accounts(), passwords(), recipients(), policy().links, root_key(), clock())


@cache
def redeem_store() -> RedeemStore:
    from onetime.redeem.store import RedeemStore

    return RedeemStore(table(), root_key())


@cache
def campaigns() -> Campaigns:
    from onetime.redeem.campaigns import Campaigns

    return Campaigns(redeem_store(), table(), clock())


@cache
def code_issuer() -> CodeIssuer:
    from onetime.redeem.issuing import CodeIssuer

    return CodeIssuer(redeem_store(), table(), policy().redeem, root_key(), clock())


@cache
def redeemer() -> Redeemer:
    from onetime.redeem.guessing import GuessGuard
    from onetime.redeem.redeeming import Redeemer

    guard = GuessGuard(limiter(), policy().limits)
    return Redeemer(redeem_store(), table(), gate(), attempts(), guard, root_key(), clock())


@cache
def relay() -> Relay:
    from onetime.codes.events import code_verified
    from onetime.delivery.events import EventBus
    from onetime.delivery.queue import Queue
    from onetime.delivery.relay import Relay
    from onetime.redeem.totals import count_redemptions

    queue = Queue(aws.client("sqs"), settings().job_queue)
    bus = EventBus(aws.client("events"), settings().event_bus)
    return Relay(queue, bus, code_verified, partial(count_redemptions, table()))


@cache
def worker() -> Worker:
    from onetime.accounts.mails import AccountMails
    from onetime.accounts.notices import NoticeSender
    from onetime.accounts.sms_recovery import SmsRecovery
    from onetime.delivery.courier import Courier
    from onetime.delivery.history import History
    from onetime.delivery.jobs import JobStore
    from onetime.delivery.pace import Pace
    from onetime.delivery.worker import JobHandler, Worker
    from onetime.links.mailer import LinkMailer
    from onetime.links.team_links import mail_team_link

    jobs, root, rules = JobStore(table()), root_key(), policy()
    courier = Courier(recipients(), budgets(), sender(), History(table()), root, clock())
    mailer = LinkMailer(
        link_issuer(),
        link_store(),
        table(),
        composer(),
        courier,
        rules.links,
        settings().link_url,
        clock(),
    )
    notices = NoticeSender(jobs, Pace(table()), composer(), courier, rules.links, root)
    mails = AccountMails(accounts(), link_store(), link_issuer(), mailer, notices, root)
    recovery = SmsRecovery(
        accounts(),
        Pace(table()),
        jobs,
        composer(),
        courier,
        rules.recovery,
        rules.codes.lengthening,
        root,
        clock(),
    )
    handlers: dict[str, JobHandler] = {
        "team_link": partial(mail_team_link, mailer),
        "sign_up": mails.sign_up,
        "resend_link": mails.resend_link,
        "invite": mails.invite,
        "change_email": mails.change_email,
        "recover_by_email": mails.recover_by_email,
        "recover_by_sms": recovery.run,
        "notice": notices.run,
    }
    return Worker(handlers, jobs, relay().queue, relay().bus, clock())


@cache
def feedback_recorder() -> FeedbackRecorder:
    from onetime.delivery.feedback import FeedbackRecorder
    from onetime.delivery.history import History
    from onetime.links.reports import LinkReports

    tell_link = LinkReports(link_store(), table()).note
    return FeedbackRecorder(History(table()), tell_link, table(), root_key(), clock())


@cache
def lookup() -> Lookup:
    from onetime.delivery.history import History
    from onetime.support.lookup import Lookup

    stores = accounts(), code_store(), link_store(), redeem_store(), History(table())
    return Lookup(*stores, recipients(), policy(), root_key(), clock())
