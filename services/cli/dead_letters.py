"""`nextreel dead-letters`."""

from typing import Annotated

import typer

from ...streams.errors import OperatorError
from .backup import DataDir

_LISTED = 50


def dead_letters(
    latest: Annotated[
        int | None,
        typer.Option(
            min=0, help=f"How many of the newest to take; 0 for all. {_LISTED} are listed, and all resent."
        ),
    ] = None,
    reason: Annotated[str, typer.Option(help="Only those whose reason holds this text.")] = "",
    number: Annotated[
        list[int] | None, typer.Option(help="Only the letter with this number. May be repeated.")
    ] = None,
    resend: Annotated[bool, typer.Option("--resend", help="Have them read again.")] = False,
    data_dir: DataDir = None,
) -> None:
    """List refused records with their reasons, one JSON object a line, or resend them."""
    import asyncio

    import msgspec

    from ...streams.channels import dead_letters as letters
    from ...streams.config.logs import quiet_kafka_clients
    from ...streams.pipeline.resending import resend_letters
    from ..local.addresses import connected_settings

    quiet_kafka_clients()
    settings = connected_settings(data_dir)
    if latest is None:
        latest = 0 if resend else _LISTED
    # One more, to tell whether any are left out.
    found = asyncio.run(
        letters.read_dead_letters(settings, None if reason or number or not latest else latest + 1)
    )
    if missing := set(number or ()) - {each.number for each in found}:
        raise OperatorError(f"Kafka holds no dead letter with the number {min(missing)}.")
    found = [each for each in found if reason in each.reason]
    if number:
        found = [each for each in found if each.number in number]
    elif 0 < latest < len(found):
        found = found[-latest:]
        typer.echo(f"Only the newest {latest:,} are taken. `--latest 0` takes the older ones too.", err=True)
    if resend:
        sent = asyncio.run(resend_letters(settings, found))
        print(f"Resent {sent:,} of {len(found):,}. Any that are still wrong come back as new dead letters.")
        if sent < len(found):
            print(
                "The others were cut short, were refused over HTTP, or are of a topic that is not read here."
            )
    else:
        for letter in found:
            print(msgspec.json.encode(letter).decode())
