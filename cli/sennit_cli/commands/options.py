"""Options that several commands take."""

import click


def _check_model(context: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    if name is not None:
        from sennit.models.registry import split_model

        try:
            split_model(name)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None
    return name


model_option = click.option(
    "--model",
    metavar="MODEL",
    callback=_check_model,
    help="A real model: bedrock, or PROVIDER:ID. Without it, stand-ins answer offline.",
)
stage_option = click.option(
    "--stage", metavar="NAME", help="A deployed stage in sennit.toml. Without it, the local stack."
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print JSON and nothing else, and ask nothing."
)
caller_option = click.option(
    "--caller", metavar="ID", help="For operators: another caller, or in a list '*' for everybody."
)
limit_option = click.option(
    "--limit",
    type=click.IntRange(1, 1_000_000),
    metavar="N",
    default=25,
    help="At most this many. The default is 25.",
)


def refuse_both(stage: str | None, model: str | None) -> None:
    """Raises a usage error if both `--stage` and `--model` were given."""
    if stage is not None and model:
        raise click.UsageError("A deployed stage has its own model. Give --stage or --model, not both.")
