"""`onetime redeem`: plan a campaign, create it, and issue its codes."""

import json
from pathlib import Path
from typing import Annotated

import typer

from onetime.redeem import odds
from onetime.redeem.alphabets import LENGTHS, Alphabet, possible_codes
from onetime.redeem.state import Method
from onetime_tools.command.connection import StackOption, UrlOption, connect
from onetime_tools.command.expiry import read_expiry
from onetime_tools.command.files.bindings import BINDINGS
from onetime_tools.command.files.code_export import CodeExport
from onetime_tools.command.files.sheet import ColumnOption, EncodingOption, Sheet, SheetOption
from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, console, print_facts, print_json, progress

app = typer.Typer(help="Plan, create and issue redeem codes.", no_args_is_help=True)

Size = Annotated[int, typer.Option(min=1, help="The most codes that the campaign will issue.")]
Length = Annotated[
    int | None,
    typer.Option(min=LENGTHS[0], max=LENGTHS[-1], help="Default: the shortest that is safe."),
]
MinGuessOdds = Annotated[int, typer.Option(min=1, help="One guess may hit once in this many.")]


@app.command()
def plan(
    size: Size,
    length: Length = None,
    alphabet: Alphabet = "base36",
    min_guess_odds: MinGuessOdds = odds.DEFAULT_MIN_GUESS_ODDS,
    as_json: AsJson = False,
) -> None:
    """Work out the odds for a size, and the length to choose. It needs no stack."""
    advised = odds.shortest_length(size, alphabet, min_guess_odds)
    length = length or advised or LENGTHS[-1]
    possible = possible_codes(alphabet, length)
    if size > possible:
        raise CommandError(f"There are only {possible:,} codes of length {length}.")
    collision = odds.chance_of_any_collision(size, possible)
    even_at = odds.draws_to_even_odds_of_a_collision(possible)
    guesses = odds.mean_guesses_to_a_hit(size, possible)
    if as_json:
        print_json(
            {
                "length": length,
                "possible_codes": possible,
                "collision_chance": collision,
                "draws_to_even_odds": even_at,
                "occupancy": size / possible,
                "guess_odds": possible // size,
                "mean_guesses_to_a_hit": guesses,
                "safe_size": possible // min_guess_odds,
                "advised_length": advised,
            }
        )
        return
    share = f"{100 * size / possible:.3g}%"
    print_facts(
        {
            "Possible codes": f"{possible:,} ({alphabet}, length {length})",
            "Some draw collides": f"{collision:.2%} (even odds at {even_at:,}); it is redrawn",
            "Occupancy: the next draw collides": share,
            "One guess hits": f"{share}, or 1 in {possible // size:,}",
            "Mean guesses to a hit": f"{guesses:,.0f}",
            f"Codes that keep to 1 in {min_guess_odds:,}": f"{possible // min_guess_odds:,}",
        }
    )
    advice = f"Choose length {advised}." if advised else "No length is safe for so many codes."
    console.print(f"\n{advice} Other live campaigns of a length share its room.", style="bold")


@app.command()
def create(
    campaign: Annotated[str, typer.Argument(help="Its id.")],
    benefit: Annotated[str, typer.Option(help="JSON, such as '{\"percent_off\": 15}'.")],
    expires_at: Annotated[
        str, typer.Option(help="The last good day, such as 2030-06-01, or 2030-06-01T18:00.")
    ],
    size: Size,
    stack: StackOption = None,
    url: UrlOption = None,
    timezone: Annotated[
        str | None,
        typer.Option(help="Of --expires-at, such as Asia/Seoul. Default: this machine's."),
    ] = None,
    bound: Annotated[bool, typer.Option("--bound", help="Each code has an owner.")] = False,
    method: Method = "random",
    length: Length = None,
    alphabet: Alphabet = "base36",
    max_uses: Annotated[int, typer.Option(help="Per code.")] = 1,
    max_per_subject: Annotated[int | None, typer.Option(help="Across the campaign.")] = None,
    min_guess_odds: MinGuessOdds = odds.DEFAULT_MIN_GUESS_ODDS,
    as_json: AsJson = False,
) -> None:
    """Create a campaign."""
    try:
        parsed_benefit = json.loads(benefit)
        json.dumps(parsed_benefit, allow_nan=False)
    except ValueError as error:
        raise CommandError(f"--benefit is not JSON: {error}.") from None
    expiry = read_expiry(expires_at, timezone)
    body = {
        "id": campaign,
        "benefit": parsed_benefit,
        "expires_at": expiry.isoformat(),
        "size": size,
        "bound": bound,
        "method": method,
        "length": length,
        "alphabet": alphabet,
        "max_uses": max_uses,
        "max_per_subject": max_per_subject,
        "min_guess_odds": min_guess_odds,
    }
    with connect(stack, url) as connection:
        created = connection.admin("POST", "/campaigns", body)
    (print_json if as_json else print_facts)(created)
    if not as_json:
        console.print(f"\nCodes stop working at {expiry.isoformat()}.", style="bold")


@app.command()
def issue(
    campaign: Annotated[str, typer.Argument(help="Its id.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", dir_okay=False, help="The CSV file to write.")
    ],
    count: Annotated[int | None, typer.Option(min=1, help="For an unbound campaign.")] = None,
    bindings: Annotated[
        Path | None, typer.Option(help="For a bound one: a file with subject, order_id or both.")
    ] = None,
    stack: StackOption = None,
    url: UrlOption = None,
    column: ColumnOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Issue codes to a CSV file. After an interruption, run the same command within a day."""
    wanted = Sheet(bindings, BINDINGS, column or [], encoding, sheet) if bindings else count
    if wanted is None or (bindings and count):
        raise CommandError("Give either --count or --bindings.")
    if (column or sheet) and not bindings:
        raise CommandError("--column and --sheet describe the file of --bindings.")
    with connect(stack, url) as connection:
        try:
            export = CodeExport(connection, campaign, out, wanted)
            for _ in progress(export.run(), "Issuing", export.batches):
                pass
        except OSError as error:
            raise CommandError(f"{out} cannot be written: {error.strerror}.") from None
    report = {"campaign": campaign, "issued": export.total, "file": str(out)}
    if isinstance(wanted, Sheet):
        report |= {"columns": wanted.headings, "ignored_columns": wanted.ignored}
    (print_json if as_json else print_facts)(report)
