"""`onetime smoke`: have a deployed stack prove itself."""

from collections.abc import Callable
from typing import Annotated

import httpx
import typer

from onetime.core.channels import Channel
from onetime.core.errors import UnavailableError
from onetime_tools.command.aws_account import explaining_aws_errors
from onetime_tools.command.connection import LocalUrlOption, StackOption, connect
from onetime_tools.command.smoke.steps import STEPS
from onetime_tools.command.smoke.trial import BrokenPromiseError, SkippedError, Trial
from onetime_tools.command.team_file import EnvOption, target_meant
from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, console, print_json

_STYLES = {"passed": "green", "skipped": "yellow", "failed": "red"}


def smoke(
    stack: StackOption = None,
    env: EnvOption = None,
    url: LocalUrlOption = None,
    skip: Annotated[
        list[str] | None, typer.Option(metavar="STEP", help=f"Of {', '.join(STEPS)}. Repeatable.")
    ] = None,
    to: Annotated[
        str | None, typer.Option(help="An address of your own, to be sent one real code.")
    ] = None,
    channel: Annotated[
        Channel | None, typer.Option(help="How that code goes. Default: SMS or e-mail.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Try races, the stream, the queues and permissions. It is safe on a live stack."""
    if unknown := set(skip or []) - STEPS.keys():
        raise CommandError(f"There is no step {min(unknown)}. The steps: {', '.join(STEPS)}.")
    if channel and not to:
        raise CommandError("--channel needs --to, an address of your own.")
    results: list[dict[str, str]] = []

    def run(name: str, step: Callable[[Trial], str | None]) -> None:
        result, detail = (
            ("skipped", "By --skip.") if name in (skip or []) else _outcome(step, trial)
        )
        results.append({"step": name, "result": result, "detail": detail})
        if not as_json:
            console.print(f"{result:8} {name}: {detail}", style=_STYLES[result])

    with connect(stack, url, target_meant(env, stack or url)) as connection:
        connection.require_the_account()
        trial = Trial(connection, to, channel)
        try:
            for name, step in STEPS.items():
                run(name, step)
        finally:
            run("clean-up", _clean_up)
    failed = [result["step"] for result in results if result["result"] == "failed"]
    if as_json:
        print_json({"steps": results, "failed": failed})
    elif failed:
        logs = connection.outputs["LogGroup"]
        console.print(
            f"\nFailed: {', '.join(failed)}. For an outage, see the `fault` lines in {logs}.",
            style="bold",
        )
    raise typer.Exit(int(bool(failed)))


def _clean_up(trial: Trial) -> None:
    """What the steps planted has been deleted."""
    trial.clean_up()


def _outcome(step: Callable[[Trial], str | None], trial: Trial) -> tuple[str, str]:
    try:
        with explaining_aws_errors():
            seen = step(trial)
    except SkippedError as reason:
        return "skipped", str(reason)
    except (BrokenPromiseError, CommandError) as error:
        return "failed", str(error)
    except UnavailableError as error:
        return "failed", f"Your own credentials could not use the table ({error.reason})."
    except httpx.TransportError:
        return "failed", f"Onetime does not answer at {trial.stack.url}."
    return "passed", seen or step.__doc__ or ""
