"""The worker, and what it does for each kind of job."""

from onetime.accounts.mails import AccountMails
from onetime.accounts.notices import NoticeSender
from onetime.accounts.temporary_sender import TemporaryPasswordSender
from onetime.accounts.work import (
    ChangeEmailWork,
    InviteWork,
    NoticeWork,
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
from onetime.outbox.jobs import Work
from onetime.outbox.worker import JobHandler, Worker
from onetime.storage.items import Item
from onetime.wiring.abuse import budgets, refusals
from onetime.wiring.account_store import account_store
from onetime.wiring.delivery import composer, destinations, dispatcher, history
from onetime.wiring.links import link_issuer, link_store
from onetime.wiring.queues import event_bus, job_queue
from onetime.wiring.stack import clock, once, policy, root_key, settings, table


@once
def worker() -> Worker:
    jobs, pace = JobStore(table()), Pace(table())
    courier = Courier(
        destinations=destinations(),
        budgets=budgets(),
        dispatcher=dispatcher(),
        history=history(),
        table=table(),
        root=root_key(),
        clock=clock(),
    )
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
        jobs=jobs,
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
        root=root_key(),
    )
    temporary = TemporaryPasswordSender(
        accounts=account_store(),
        pace=pace,
        jobs=jobs,
        composer=composer(),
        courier=courier,
        policy=policy().recovery,
        lengthening=policy().codes.lengthening,
        root=root_key(),
        clock=clock(),
    )
    handlers: dict[type[Work], JobHandler] = {
        TeamLinkWork: mailer.mail_team_link,
        SignUpWork: mails.sign_up,
        ResendLinkWork: mails.resend_link,
        InviteWork: mails.invite,
        ChangeEmailWork: mails.change_email,
        RecoverByEmailWork: mails.recover_by_email,
        RecoverBySmsWork: temporary.run,
        NoticeWork: notices.run,
    }
    return Worker(
        handlers=handlers,
        jobs=jobs,
        queue=job_queue(),
        bus=event_bus(),
        clock=clock(),
        note_drop=refusals().note,
        record_report=_record_report,
    )


def _record_report(report: Item) -> None:
    from onetime.wiring.feedback import feedback_recorder  # Only an outage queues one.

    feedback_recorder().record_queued(report)
