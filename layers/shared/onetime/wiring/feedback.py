"""Recording what providers report."""

from onetime.delivery.destinations import Routes
from onetime.delivery.feedback import FeedbackRecorder
from onetime.delivery.history import History
from onetime.links.reports import LinkReports
from onetime.links.store import LinkStore
from onetime.wiring.queues import job_queue
from onetime.wiring.stack import clock, once, policy, root_key, settings, table


@once
def feedback_recorder() -> FeedbackRecorder:
    reports = LinkReports(LinkStore(table(), root_key()), table())
    return FeedbackRecorder(
        history=History(table()),
        tell_link=reports.note,
        routes=Routes.of(policy(), settings()),
        table=table(),
        queue=job_queue,
        root=root_key(),
        clock=clock(),
    )
