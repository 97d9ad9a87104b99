"""Runs a real command in a process of its own, without importing the MM stack each time."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from radnet_mm.commands import main

_CONTEXT = multiprocessing.get_context('forkserver')
_CONTEXT.set_forkserver_preload(
    ['radnet_mm.engine', 'mmdet.models', 'mmaction.models', 'mmaction.datasets', 'torch._dynamo']
)
_TIME_LIMIT_SECONDS = 600


def run_command(*arguments, status=0, cwd=None, env=None):
    """Run `radnet-mm ARGUMENTS`, check its exit status, and return what it printed."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, 'output')
        job = ([str(each) for each in arguments], log, cwd or folder, {**os.environ, **(env or {})})
        process = _CONTEXT.Process(target=_run, args=job)
        process.start()
        process.join(_TIME_LIMIT_SECONDS)
        process.kill()
        output = log.read_text()
    assert process.exitcode == status, output
    assert 'Traceback' not in output, output
    return output


def _run(arguments, log, cwd, env):
    multiprocessing.set_start_method(None, force=True)
    os.chdir(cwd)
    os.environ.update(env)
    with log.open('w') as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.exit(main(arguments))
