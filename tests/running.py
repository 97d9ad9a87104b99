"""Runs a real command in a process of its own, without importing the MM stack each time."""

import multiprocessing
import os
import sys
import tempfile
from multiprocessing import forkserver
from pathlib import Path
from unittest import mock

from radnet_mm.commands import main

_CONTEXT = multiprocessing.get_context('forkserver')
_CONTEXT.set_forkserver_preload(['tests.preloaded'])
_TIME_LIMIT_SECONDS = 600


def run_command(*arguments, status=0, cwd=None, env=None):
    """Run `radnet-mm ARGUMENTS`, check its exit status, and return what it printed."""
    return run_function(main, [str(each) for each in arguments], status=status, cwd=cwd, env=env)


def run_function(function, *arguments, status=0, cwd=None, env=None):
    """As `run_command`, for a module's function that returns an exit status or None."""
    # The server does not get our sys.path, and would go without its modules in silence.
    with mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)):
        forkserver.ensure_running()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, 'output')
        job = (function, arguments, log, cwd or folder, {**os.environ, **(env or {})})
        process = _CONTEXT.Process(target=_run, args=job)
        process.start()
        process.join(_TIME_LIMIT_SECONDS)
        process.kill()
        output = log.read_text()
    assert process.exitcode == status, output
    assert 'Traceback' not in output, output
    return output


def _run(function, arguments, log, cwd, env):
    multiprocessing.set_start_method(None, force=True)
    os.chdir(cwd)
    os.environ.update(env)
    with log.open('w') as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    assert 'tests.preloaded' in sys.modules, 'run `python -m tests.preloaded` to see why not'
    sys.exit(function(*arguments))
