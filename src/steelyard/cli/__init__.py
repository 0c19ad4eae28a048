"""The command line. Each command is the function `NAME` in the module `cli/NAME.py`."""

import gc
import sys

COMMANDS = {
    "demo": "Run the main job on a generated table.",
    "diagnose": "Say what is wrong with a table, and what to try.",
    "resample": "Write a copy of a table with its classes balanced.",
    "compare": "Measure which remedy helps, without leaks.",
    "fit": "Fit a model that ranks the rare class well, and save it.",
    "predict": "Add a saved model's predictions to a table.",
    "augment": "Balance a folder of images or recordings.",
}


def main(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    # Importing typer takes several times as long as starting Python, so the overview does without.
    if arguments in ([], ["--help"], ["-h"]):
        print(_overview())
        return 0
    from steelyard.cli._app import run

    return run(arguments)


def program() -> int:
    """`main`, in a process of its own."""
    # A third of a short run would go on looking for garbage among the libraries' own objects,
    # while they load and again at exit.
    gc.set_threshold(100_000)
    try:
        return main()
    finally:
        gc.freeze()


def _overview() -> str:
    commands = "".join(f"  {name:<10}{summary}\n" for name, summary in COMMANDS.items())
    return (
        "Usage: steelyard COMMAND [OPTIONS]\n\n"
        "  Classification where one class is rare.\n\n"
        f"Commands:\n{commands}\n"
        "`steelyard COMMAND --help` lists a command's options; `--version` prints the version."
    )
