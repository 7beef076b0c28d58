from pathlib import Path

import click

from cadcon_plugin.commands import _options


@click.command()
@click.argument("name", required=False)
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="Write NAME/SPLIT here, as a table.")
@_options.force
@_options.include_package
def command(name: str | None, output: Path | None, force: bool) -> None:
    """List the public data sets, or download one.

    NAME is a set, or SET/SPLIT. In a config or as a FILE, write catalogue:SET/SPLIT. Files are kept in
    CADCON_DATA_DIR, or else in the cache folder.
    """
    from cadcon_plugin.catalogue import CATALOGUE, catalogue_rows, find_entry
    from cadcon_plugin.catalogue.files import PINNED, data_dir
    from cadcon_plugin.tables.memory import table_in_memory
    from cadcon_plugin.tables.outputs import check_output, replacing
    from cadcon_plugin.tables.writing import write_table

    set_name, _, split = (name or "").removeprefix("catalogue:").partition("/")
    if output and not split:
        raise click.UsageError("--output writes one split. Name it, as in: cadcon data sst2/train --output sst2.jsonl")
    check_output(output, [data_dir() / file for file in PINNED])
    for key, entry in ({set_name: find_entry(set_name)} if name else CATALOGUE).items():
        click.echo(f"{key}\n  {entry.about}.\n  source: {entry.source}\n  terms:  {entry.terms}")
        if not name:
            click.echo(f"  splits: {', '.join(entry.splits)}\n")
            continue
        for part in [split] if split else entry.splits:
            rows = catalogue_rows(f"{key}/{part}", announce=False)
            click.echo(f"  catalogue:{key}/{part}: {len(rows):,} rows")
            if output:
                with replacing(output, force):
                    write_table(output, table_in_memory(rows))
