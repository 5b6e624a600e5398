"""How a restore runs: its questions, the pause in writes, interruptions and mistakes."""

import json

import pytest
from typer.testing import CliRunner

from onetime.core.clock import DAY, HOUR, moment
from onetime.storage.writes import to_wire
from onetime_tools.command import cli
from onetime_tools.command.restoring import restore
from onetime_tools.command.restoring.restore import Restore
from onetime_tools.command.table_settings import TableSettings
from onetime_tools.errors import CommandError
from onetime_tools.local import wire
from tests.restoring.conftest import LEE, answering, mark, restored, resume, status_of, table_of
from tests.support.command import onetime


def interrupt(*_, **__):
    raise CommandError("Interrupted.")


def test_what_is_spent_while_the_operator_reads_is_not_missed_and_then_nothing_can_be(
    app, monkeypatch
):
    coupons, switch, rotate = app.coupons(2), Restore.switch, restore.rotate_key
    to, tried = mark(app), []

    def redeem_and(proceed):
        def step(*arguments, **options):
            tried.append(app.redeem(coupons[len(tried)]).status)
            return proceed(*arguments, **options)

        return step

    monkeypatch.setattr(Restore, "switch", redeem_and(switch))
    monkeypatch.setattr(restore, "rotate_key", redeem_and(rotate))
    restored(app, to)
    resume(app)

    assert tried == [201, 503]
    assert [app.redeem(coupon, "other").status for coupon in coupons] == [400, 201]


@pytest.mark.parametrize(
    ("owner", "step"),
    [
        (Restore, "changes"),
        (TableSettings, "make_ready"),
        (restore, "rotate_key"),
        (Restore, "finish"),
    ],
)
def test_it_can_be_run_again_after_an_interruption(app, monkeypatch, owner, step):
    app.account()
    lee, (shared,) = app.account(**LEE), app.coupons(max_uses=2)
    to = mark(app)
    app.redeem(shared, "a")

    with monkeypatch.context() as patch:
        patch.setattr(owner, step, interrupt)
        assert onetime("restore", *to, "--yes").status == 1
    assert app.log_in().status == 200
    app.admin("PATCH", lee, {"status": "SUSPENDED"})
    assert restored(app, to)["paused"] == ["spring"]
    resume(app)
    session = app.log_in()
    restored(app, to)

    assert [app.redeem(shared, subject).status for subject in "bc"] == [201, 400]
    assert status_of(app, lee) == "SUSPENDED"
    assert (app.refresh(session).status, len(app.events("stack.restored"))) == (200, 1)


def test_a_declined_kind_stays_declined_and_an_applied_one_cannot_be(app, monkeypatch):
    lee, (coupon,) = app.account(**LEE), app.coupons()
    to = mark(app)
    app.admin("DELETE", lee), app.redeem(coupon)
    with monkeypatch.context() as patch:
        patch.setattr(restore, "rotate_key", interrupt)
        assert answering(to, ["y", "n", "y", "y"]).exit_code == 1

    too_late = onetime("restore", *to, "--yes", "--decline", "spent")

    assert "An earlier run has applied what was spent" in too_late.output
    assert (restored(app, to)["declined"], status_of(app, lee)) == (["erased"], "ACTIVE")


def test_an_account_that_is_suspended_while_the_operator_reads_stays_so(app, monkeypatch):
    path, switch = app.account(), Restore.switch
    to = mark(app)

    def suspend_first(*arguments):
        app.admin("PATCH", path, {"status": "SUSPENDED"})
        return switch(*arguments)

    monkeypatch.setattr(Restore, "switch", suspend_first)

    assert list(restored(app, to)["changes"]["suspended"]) == ["accounts suspended"]
    assert status_of(app, path) == "SUSPENDED"


def test_a_redemption_that_got_past_a_late_denial_is_caught_before_the_end(app, monkeypatch):
    (coupon,), start = app.coupons(), Restore._start_the_deploy
    to = mark(app)

    def redeem_first(*arguments):
        assert app.redeem(coupon).status == 201
        start(*arguments)

    monkeypatch.setattr(Restore, "set_read_only", lambda *_: None)
    monkeypatch.setattr(Restore, "_start_the_deploy", redeem_first)
    restored(app, to)
    resume(app)

    assert app.redeem(coupon, "other").outcome == "CODE_INVALID"


def test_an_operator_goes_back_to_the_table_that_was_replaced(app):
    to, first = mark(app), table_of(app)
    app.account()
    app.drain()
    second = restored(app, to, "--decline", "spent")["table"]
    back = ["--from-table", first, "--url", app.stack.url]

    assert (app.log_in().status, len(app.events("stack.restored"))) == (401, 1)
    assert "add --decline erased" in onetime("restore", *back, "--yes").output
    restored(app, back, "--decline", "erased")
    assert (app.log_in().status, len(app.events("account.created"))) == (200, 1)

    back[1] = second
    assert restored(app, back, "--decline", "erased")["declined"] == ["erased"]
    assert len(app.events("stack.restored")) == 3


def test_nothing_changes_until_the_operator_agrees(app):
    app.account()
    to, table = mark(app), table_of(app)
    session = app.log_in()
    app.account(**LEE)

    refused = answering(to, ["n"])
    assert wire.client("dynamodb").list_tables()["TableNames"] == [table]
    thought_better = answering(to, ["y", "n"])
    listed = onetime("restore", *to, "--dry-run", "--json").json

    assert (refused.exit_code, thought_better.exit_code) == (1, 1)
    assert ("Everyone logs in again" in refused.output, "Lost:" in refused.output) == (True, True)
    assert (listed["restored"], list(listed["lost"])) == (False, ["accounts made"])
    assert (table_of(app), app.me(session).status) == (table, 200)


def test_a_table_that_is_gone_comes_back_from_a_backup_with_all_its_settings(app):
    app.account()
    app.coupons()
    app.drain()
    dynamodb, table, at = wire.client("dynamodb"), table_of(app), ("--url", app.stack.url)
    backup = dynamodb.create_backup(TableName=table, BackupName="nightly")["BackupDetails"]
    dynamodb.restore_table_from_backup(TargetTableName="kept", BackupArn=backup["BackupArn"])
    with pytest.raises(dynamodb.exceptions.ClientError, match="DeletionProtection"):
        dynamodb.delete_table(TableName=table)
    app.stack.sources.stream.poll = lambda: False  # Its stream goes with it.
    dynamodb.update_table(TableName=table, DeletionProtectionEnabled=False)
    dynamodb.delete_table(TableName=table)

    assert "--from-table" in onetime("restore", *mark(app), "--yes").output
    run = CliRunner().invoke(cli.app, ["restore", "--from-table", "kept", "--yes", *at])

    assert "Nothing shows what has happened since" in run.output
    assert (app.log_in().status, app.admin("GET", "/campaigns/spring")["paused"]) == (200, True)
    findings = onetime("doctor", *at, "--json").json["findings"]
    assert {finding["check"] for finding in findings}.isdisjoint({"ttl", "backups", "migration"})


def test_a_mistake_is_named_and_changes_nothing(app):
    dynamodb, table = wire.client("dynamodb"), table_of(app)
    now = app.stack.clock.now()
    dynamodb.restore_table_to_point_in_time(
        SourceTableName=table, TargetTableName="foreign", RestoreDateTime=moment(now)
    )
    check = {"pk": "root-check", "sk": "-", "digest": "another"}
    dynamodb.put_item(TableName="foreign", Item=to_wire(check))

    for arguments, cause in [
        ([], "either --to"),
        (["--to", "yesterday"], "--to takes 2030-06-01"),
        (["--to", moment(now + HOUR).isoformat()], "last 35 days"),
        (["--to", moment(now - DAY).isoformat()], "backups reach from"),
        (["--from-table", "typo"], "no table typo"),
        (["--from-table", table], "Name a table that it is not using"),
        (["--from-table", "foreign"], "another stack's root key"),
    ]:
        result = onetime("restore", *arguments, "--yes", "--url", app.stack.url)
        assert (result.status, cause in result.output) == (1, True), result.output
    assert (table_of(app), app.send().status) == (table, 201)


def test_a_teams_own_policy_on_the_table_outlasts_a_pause(app):
    settings = TableSettings(wire.client("dynamodb"), table_of(app))
    arn = settings.when_active()["TableArn"]
    own = {"Effect": "Deny", "Principal": "*", "Action": "dynamodb:ExportTableToPointInTime"}
    settings.dynamodb.put_resource_policy(ResourceArn=arn, Policy=json.dumps({"Statement": own}))

    settings.set_read_only(True)
    settings.set_read_only(False)

    policy = settings.dynamodb.get_resource_policy(ResourceArn=arn)["Policy"]
    assert json.loads(policy)["Statement"] == [own]


def test_a_restored_local_stack_can_be_reset(app):
    first_table = table_of(app)
    app.account()
    restored(app, mark(app))

    app.post("/_local/reset")

    assert (table_of(app), app.log_in().outcome) == (first_table, "INVALID_CREDENTIALS")
    app.account()
    assert (app.log_in().status, len(app.events("account.created"))) == (200, 1)
