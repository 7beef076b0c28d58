import click

from cadcon_plugin.commands import _options


@click.command()
@click.argument("name", required=False)
@_options.include_package
def command(name: str | None) -> None:
    """List the components and their settings.

    NAME narrows the list to a kind (such as augmenters or detectors), one component (such as tni), trainer, or configs.
    """
    from cadcon_plugin.workflows.reference import describe

    click.echo(describe(name))
