"""The worker, and what it does for each kind of job."""

from onetime.accounts.mails import AccountMails
from onetime.accounts.moved_numbers import MovedNumbers
from onetime.accounts.notices import NoticeSender
from onetime.accounts.temporary_sender import TemporaryPasswordSender
from onetime.accounts.work import (
    ChangeEmailWork,
    InviteWork,
    NoticeWork,
    NumberProvedWork,
    RecoverByEmailWork,
    RecoverBySmsWork,
    ResendLinkWork,
    SignUpWork,
)
from onetime.delivery.courier import Courier
from onetime.delivery.pace import Pace
from onetime.links.issuer import TeamLinkWork
from onetime.links.mailer import LinkMailer
from onetime.outbox.job_store import JobStore
from onetime.outbox.jobs import Job, JobDroppedError, Work
from onetime.outbox.worker import Handlers, JobHandler, Worker
from onetime.storage.items import Item
from onetime.wiring.abuse import refusals
from onetime.wiring.account_store import account_store
from onetime.wiring.delivery import composer, sender, shortages
from onetime.wiring.links import link_issuer, link_store
from onetime.wiring.queues import bulk_queue, event_bus, job_queue
from onetime.wiring.stack import clock, once, policy, root_key, settings, table
from onetime.wiring.totals import totals


@once
def worker() -> Worker:
    return Worker(handlers, JobStore(table()), job_queue(), event_bus(), clock(), bulk_queue())


@once
def handlers() -> Handlers:
    courier, pace = Courier(sender(), shortages()), Pace(table())
    mailer = LinkMailer(
        issuer=link_issuer(),
        store=link_store(),
        table=table(),
        composer=composer(),
        courier=courier,
        policy=policy().links,
        link_url=settings().link_url,
        clock=clock(),
    )
    notices = NoticeSender(
        pace=pace,
        composer=composer(),
        courier=courier,
        policy=policy().links,
        root=root_key(),
    )
    mails = AccountMails(
        accounts=account_store(),
        links=link_store(),
        issuer=link_issuer(),
        mailer=mailer,
        notices=notices,
        table=table(),
        root=root_key(),
    )
    moved = MovedNumbers(account_store(), table(), root_key())
    temporary = TemporaryPasswordSender(
        moved=moved,
        accounts=account_store(),
        pace=pace,
        table=table(),
        composer=composer(),
        courier=courier,
        policy=policy().recovery,
        lengthening=policy().codes.lengthening,
        root=root_key(),
        clock=clock(),
    )
    jobs: dict[type[Work], JobHandler] = {
        TeamLinkWork: mailer.mail_team_link,
        SignUpWork: mails.sign_up,
        ResendLinkWork: mails.resend_link,
        InviteWork: mails.invite,
        ChangeEmailWork: mails.change_email,
        RecoverByEmailWork: mails.recover_by_email,
        RecoverBySmsWork: temporary.run,
        NoticeWork: mails.notice,
        NumberProvedWork: moved.run,
    }
    return Handlers(
        jobs=jobs,
        note_drop=_note_drop,
        describe=mails.describe,
        record_report=_record_report,
        add_tallies=totals().add_queued,
        pay_out=totals().pay_queued,
    )


def _note_drop(job: Job, error: JobDroppedError) -> None:
    refusals().note(job.data.kind, [*job.data.names(root_key()), *error.names], str(error))


def _record_report(report: Item) -> None:
    from onetime.wiring.feedback import feedback_recorder  # Only an outage queues one.

    feedback_recorder().record_queued(report)
