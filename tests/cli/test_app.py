import subprocess
import sys

import pytest

from steelyard.cli import COMMANDS


def test_help_loads_no_library():
    script = "from steelyard.cli import main; main(['--help']); import sys; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert set(COMMANDS) <= set(done.stdout.split())
    assert not {"typer", "rich", "numpy", "polars"} & set(done.stdout.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(run, command):
    done = run(command, "--help")
    assert done.status == 0
    assert f"Usage: steelyard {command}" in done.out


def test_version(run):
    assert run("--version").out.startswith("steelyard 0.")


def test_a_mistyped_command(run):
    done = run("resmaple")
    assert (done.status, "resample" in done.err) == (2, True)
