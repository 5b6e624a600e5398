"""`onetime erase`: meet a person's request for erasure."""

from typing import Annotated

import typer

from onetime_tools.command.connection import StackOption, UrlOption, connect
from onetime_tools.output import AsJson, console, print_facts, print_json


def erase(
    address: Annotated[str, typer.Argument(help="A phone number or an e-mail address.")],
    stack: StackOption = None,
    url: UrlOption = None,
    as_json: AsJson = False,
) -> None:
    """Erase an address's codes, links and history, for good. `onetime lookup` shows them first."""
    with connect(stack, url) as connection:
        erased = connection.api.erase_address(to=address)
    if as_json:
        print_json(erased)
        return
    print_facts({"erased": erased["to"], **erased["removed"]})
    if erased["accounts"]:
        console.print(
            "\nThese accounts still hold it. Change or delete them, and erase again:",
            style="yellow",
        )
    for account_id in erased["accounts"]:
        console.print(f"  DELETE /v1/admin/accounts/{account_id}")
