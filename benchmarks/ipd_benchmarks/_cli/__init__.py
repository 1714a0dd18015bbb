"""The `ipd` command. Command modules import what is heavy inside their functions, so help is quick."""

import importlib
import os
import sys

import typer

# Each command is the function of its module's name, in the order that help lists them.
_COMMANDS = {
    "demo": "demo",
    "list": "list_things",
    "play": "play",
    "tournament": "tournament",
    "run": "run",
    "new": "new",
    "verify": "verify",
    "train": "train",
    "check": "check",
    "exploit": "exploit",
    "import": "import_log",
    "report": "report",
    "export": "export",
}

_INTERRUPTED = 130

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _group() -> None:
    """Repeated games for classic strategies, RL agents and language models."""


for _name, _module in _COMMANDS.items():
    app.command(_name)(getattr(importlib.import_module(f"{__name__}.{_module}"), _module))


def main() -> None:
    """Run a command, turning each problem that the user can fix into one line."""
    # torch's threads spin while they wait, which makes a local model ten times slower on a busy computer.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        app()
    except SystemExit as end:
        if end.code == _INTERRUPTED:
            print("\nInterrupted. With --out, the same command goes on from here.", file=sys.stderr)
        raise
    except Exception as error:
        from ipd_env import IpdError
        from ipd_env.support import printable

        if not isinstance(error, IpdError | OSError) or os.environ.get("IPD_TRACEBACK"):
            raise
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(1)
