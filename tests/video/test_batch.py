"""The runner itself, on files that stand in for videos."""

import os
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from radnet_mm.errors import InputError
from radnet_mm.files import write_whole
from radnet_mm.video import provenance
from radnet_mm.video.batch import Batch, Job

OUT = Path('out.txt')


def inputs(count):
    Path('in').mkdir(exist_ok=True)
    paths = {f'{number:03}': Path('in', f'{number:03}') for number in range(count)}
    for name, path in paths.items():
        path.write_text(name)
    return paths


def run(paths, shard=(1, 1), stop_at=None, **changes):
    """Join the inputs' texts into `OUT`, and return the names that were worked on."""
    worked = []

    def work(name, text):
        if name == stop_at:
            raise KeyboardInterrupt
        worked.append(name)
        return text

    def write(results):
        write_whole(OUT, ' '.join(results.values()))

    job = Job(
        '', work, 1, result_type=str, out=OUT, write=write, open=lambda n: paths[n].read_text()
    )
    Batch(paths, shard, workers=1).run(replace(job, **changes))
    return worked


def test_a_stopped_run_continues_and_never_replaces_a_complete_file():
    paths = inputs(4)
    with pytest.raises(KeyboardInterrupt):
        run(paths, stop_at='002')
    assert OUT.read_text() == '000 001'
    assert run(paths) == ['002', '003']
    with pytest.raises(KeyboardInterrupt):
        run(paths, stop_at='001', settings=2)
    assert OUT.read_text() == '000 001 002 003'


def test_only_what_came_from_other_content_or_settings_is_redone():
    paths = inputs(3)
    run(paths)
    before = paths['001'].stat()
    paths['001'].write_text('new')
    os.utime(paths['001'], ns=(before.st_atime_ns, before.st_mtime_ns))
    paths['002'] = Path(shutil.copy(paths['002'], 'moved'))
    assert run(paths) == ['001']
    assert OUT.read_text() == '000 new 002'
    assert run(paths, inputs={'000': 'labels'}.get) == ['000']
    assert run(paths, settings=2) == list(paths)


def test_a_rerun_reads_no_video_and_a_broken_record_costs_only_its_own(monkeypatch):
    paths = inputs(3)
    run(paths)
    next(Path('.radnet').glob('*.videos/*')).write_bytes(b'')
    assert len(run(paths)) == 1
    monkeypatch.delattr(provenance, '_read_fingerprint')
    assert run(paths) == []


def test_shards_that_run_at_once_fill_one_file_with_current_results():
    paths = inputs(20)
    with ThreadPoolExecutor(4) as pool:
        shares = list(pool.map(lambda index: run(paths, (index, 4)), range(1, 5)))
    assert sorted(name for share in shares for name in share) == OUT.read_text().split() == [*paths]
    run(paths, (1, 20), settings=2)
    assert OUT.read_text() == '000'


def test_a_batch_with_no_usable_video_writes_nothing():
    with pytest.raises(InputError, match='none of the videos'):
        run({'gone': Path('gone')})
    assert not OUT.exists()


def test_results_are_not_held_in_memory():
    paths, sums = inputs(40), []
    job = Job('', lambda *_: np.ones(100_000), 1, result_type=np.ndarray, out=OUT, open=str)
    tracemalloc.start()
    Batch(paths, workers=2).run(replace(job, write=lambda r: sums.extend(map(np.sum, r.values()))))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sums == [100_000] * 40
    assert peak < 40 * 800_000 / 3
