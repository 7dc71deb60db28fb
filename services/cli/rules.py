"""`nextreel rules`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ...streams.errors import OperatorError
from .calling import ApiUrl, call_api

rules = typer.Typer(
    help="Check, export and import scenarios and experiments.", no_args_is_help=True, rich_markup_mode=None
)

RulesFile = Annotated[Path, typer.Argument(help="A rules file or a settings file, in TOML or JSON.")]


@rules.command()
def check(file: RulesFile) -> None:
    """Check a file on its own. It needs no running system."""
    from ...models.lists.rulebook import Rulebook
    from ..rules_files import read_rules, wrong_in

    base, tables = read_rules(file)
    with wrong_in(file):
        Rulebook(base, tables["scenarios"], tables["experiments"])
    for section, named in tables.items():
        print(f"{section.capitalize()}: {', '.join(named) or 'none'}")
    print("The rules are valid.")


@rules.command()
def export(
    file: Annotated[Path, typer.Argument(help="The file to write: .toml or .json.")], url: ApiUrl = None
) -> None:
    """Write a running system's scenarios and experiments to a file."""
    from ..rules_files import write_rules

    tables = call_api(url, "GET", "/v1/rules")
    write_rules(file, tables)
    print(f"Wrote {', '.join(f'{section}: {len(named)}' for section, named in tables.items())} to {file}.")


@rules.command("import")
def import_rules(
    file: RulesFile,
    url: ApiUrl = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete editors' rules that the file lacks.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    note: Annotated[str | None, typer.Option(help="Kept with each new version.")] = None,
) -> None:
    """Publish a file's scenarios and experiments to a running system."""
    from ..rules_files import read_rules

    base, tables = read_rules(file)
    if not any(tables.values()):
        raise OperatorError(f"{file} has no scenario and no experiment.")
    options: dict[str, Any] = {"prune": prune, "dry_run": dry_run, "note": note or f"From {file.name}"}
    outcome = call_api(url, "POST", "/v1/rules", params=options, json=tables)
    if base:
        outcome["warnings"].append("`lists` was not imported, since only the settings can hold it")
    for warning in outcome["warnings"]:
        typer.echo(f"Warning: {warning}.", err=True)
    for what in ("changed", "deleted"):
        for path in outcome[what]:
            print(f"{f'Would be {what}' if dry_run else what.capitalize()}: {path}")
    if not outcome["changed"] and not outcome["deleted"]:
        print("The system already has these rules.")
