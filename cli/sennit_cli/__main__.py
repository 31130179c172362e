"""Runs the `sennit` command as `python -m sennit_cli`."""

from sennit_cli.main import main

main(prog_name="sennit")
