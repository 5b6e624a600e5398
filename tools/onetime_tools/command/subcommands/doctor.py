"""`onetime doctor`: is the stack ready for real users?"""

from dataclasses import asdict
from typing import Annotated

import typer

from onetime_tools.command.connection import Connection, LocalUrlOption, StackOption, connect
from onetime_tools.command.diagnosis import Doctor
from onetime_tools.command.findings import Finding
from onetime_tools.command.team_file import EnvOption, target_meant
from onetime_tools.output import AsJson, console, print_facts, print_json


def doctor(
    stack: StackOption = None,
    env: EnvOption = None,
    url: LocalUrlOption = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check the stack's account, configuration and data. Exits with 1 on an error."""
    with connect(stack, url, target_meant(env, stack or url)) as connection:
        connection.require_the_account()
        results = examine(connection, as_json)
    levels = [finding.level for findings in results.values() for finding in findings]
    raise typer.Exit(int(any(strict or level == "error" for level in levels)))


def examine(connection: Connection, as_json: bool) -> dict[str, list[Finding]]:
    """Run the checks, and print what they find."""
    checks = Doctor(connection)
    results, serves = checks.examine(), checks.serves()
    read_key = connection.how_to_read_the_admin_key()
    status = f"{connection.url}/v1/admin/status"
    usage = {
        "url": connection.url,
        "admin_key": read_key,
        "try": f'curl {status} -H "Authorization: Bearer $({read_key})"',
    }
    findings = [{"check": name, **asdict(f)} for name, found in results.items() for f in found]
    if as_json:
        passed = [name for name, found in results.items() if not found]
        print_json({**usage, "serves": serves, "passed": passed, "findings": findings})
    else:
        _show(results)
        console.print(f"{serves}\n", style="bold")
        print_facts(usage)
    return results


def _show(results: dict[str, list[Finding]]) -> None:
    for check, findings in results.items():
        title = check.replace("_", " ")
        if not findings:
            console.print(f"ok       {title}", style="green")
        for finding in findings:
            style = "red" if finding.level == "error" else "yellow"
            console.print(f"{finding.level:8} {title}: {finding.problem}", style=style)
            console.print(f"         {finding.remedy}")
    console.print()
