"""Starting, fine-tuning and resuming, and what each leaves of earlier runs."""

import multiprocessing
import random
import time

import pytest
import torch

from radnet_mm.engine import VideoRunner, runs
from radnet_mm.engine.config import load_config
from radnet_mm.engine.work_dir import last_checkpoint, locked
from radnet_mm.errors import InputError
from tests.engine.test_runner import CONFIG, load, logged, weights

pytestmark = pytest.mark.usefixtures('own_process_settings')
EVERY_STEP = {'default_hooks.checkpoint.interval': 1}
BEST = {'default_hooks.checkpoint.save_best': 'toy/error', 'default_hooks.checkpoint.rule': 'less'}
STILL = {'optim_wrapper.optimizer.lr': 0}


def train(folder, options=(), **flags):
    runs.train(
        CONFIG, {'experiment_name': str(time.time_ns()), **dict(options)}, work_dir=folder, **flags
    )
    return last_checkpoint(folder)


def contents(folder):
    return {path.read_bytes() for path in folder.rglob('*.pth')}


def test_a_second_run_takes_the_names_and_keeps_the_first(tmp_path):
    (tmp_path / 'mine.pth').write_bytes(b'not of a run')
    first = weights(train(tmp_path, BEST | EVERY_STEP, seed=1))
    before = contents(tmp_path)
    assert len(before) == 5
    assert train(tmp_path, BEST | EVERY_STEP, seed=2) == tmp_path / 'iter_6.pth'
    assert load(tmp_path / 'iter_6.pth')['meta']['seed'] == 2
    assert before < contents(tmp_path)
    assert (tmp_path / 'mine.pth').exists()
    earlier = tmp_path / 'earlier_runs/1'
    assert torch.equal(weights((earlier / 'last_checkpoint').read_text()), first)
    assert "'seed': 1" in (earlier / CONFIG.name).read_text()


@pytest.mark.parametrize('how', ['resume', 'load_from'])
def test_starting_from_a_checkpoint_in_the_folder_loses_none_and_can_be_repeated(tmp_path, how):
    train(tmp_path, BEST | EVERY_STEP, seed=1)
    options = {
        how: str(tmp_path / 'iter_4.pth'),
        'train_cfg.max_iters': 9 if how == 'resume' else 3,
    }
    for _ in range(2):
        before = contents(tmp_path)
        assert train(tmp_path, BEST | EVERY_STEP | options).name in ('iter_9.pth', 'iter_3.pth')
        assert before < contents(tmp_path)


def test_testing_after_training_leaves_the_run_in_place(tmp_path):
    runner = VideoRunner.from_cfg(load_config(CONFIG, {'work_dir': str(tmp_path)}))
    runner.train()
    assert runner.test()['toy/error'] > 0
    assert last_checkpoint(tmp_path) == tmp_path / 'iter_6.pth'


def test_a_folder_takes_one_job_at_a_time(tmp_path):
    train(tmp_path)
    before = sorted(tmp_path.glob('*.p*'))
    with locked(tmp_path), pytest.raises(InputError, match='another job is training'):
        train(tmp_path)
    assert sorted(tmp_path.glob('*.p*')) == before


def test_with_nothing_to_resume_a_run_fine_tunes_and_later_resumes_itself(tmp_path):
    given = train(tmp_path / 'given')
    options = STILL | {'load_from': str(given), 'train_cfg.max_iters': 4}
    with pytest.warns(UserWarning, match='fine-tuning from'):
        tuned = train(tmp_path / 'tuned', options, resume=True)
    assert tuned.name == 'iter_4.pth'
    assert torch.equal(weights(tuned), weights(given))
    journal = {
        'train_dataloader.dataset.journal': str(tmp_path / 'loads'),
        'train_cfg.max_iters': 5,
    }
    train(tmp_path / 'tuned', options | journal, resume=True)
    assert len((tmp_path / 'loads').read_text().splitlines()) == 2


def test_resuming_obeys_the_optimiser_settings_or_refuses_them(tmp_path):
    middle = train(tmp_path / 'a', seed=1).with_name('iter_3.pth')
    changed = {'optim_wrapper.optimizer.lr': 0.02, 'optim_wrapper.optimizer.weight_decay': 0.5}
    resumed = load(train(tmp_path / 'b', changed, resume=middle))
    rates = logged(tmp_path / 'a', 'lr')
    assert logged(tmp_path / 'b', 'lr') == pytest.approx({4: rates[4] / 5, 6: rates[6] / 5})
    assert resumed['optimizer']['param_groups'][0]['weight_decay'] == 0.5
    for options, message in [
        ({'randomness.seed': 2}, 'the seed 1, not 2'),
        ({'optim_wrapper.optimizer.type': 'Adam'}, 'AdamW, not of Adam'),
        ({'optim_wrapper.paramwise_cfg': None}, 'paramwise_cfg'),
        ({'train_dataloader.dataset.classes': 'abd'}, 'trained on the classes'),
    ]:
        with pytest.raises(InputError, match=message):
            train(tmp_path / 'c', options, resume=middle)


def test_a_failed_save_costs_no_checkpoint(tmp_path, monkeypatch):
    only_one = {'default_hooks.checkpoint.max_keep_ckpts': 1}
    train(tmp_path, only_one)
    assert [path.name for path in tmp_path.glob('*.pth')] == ['iter_6.pth']
    before = contents(tmp_path)

    def write_half(checkpoint, filename, **settings):
        torch.save({}, filename)
        raise OSError('disk full')

    monkeypatch.setattr('mmengine.runner.runner.save_checkpoint', write_half)
    with pytest.raises(OSError, match='disk full'):
        train(tmp_path, only_one | {'train_cfg.max_iters': 9}, resume=True)
    assert contents(tmp_path) == before


def test_an_empty_pointer_still_resumes(tmp_path):
    train(tmp_path)
    (tmp_path / 'last_checkpoint').write_text('')
    assert last_checkpoint(tmp_path) == tmp_path / 'iter_6.pth'


def test_training_by_epochs_ends_and_resumes_on_its_schedule(tmp_path):
    options = {'train_cfg.max_epochs': 3, 'default_hooks.logger.interval': 1}
    last = train(tmp_path / 'a', options)
    assert (last.name, load(last)['meta']['iter']) == ('epoch_3.pth', 12)
    train(tmp_path / 'b', options, resume=last.with_name('epoch_1.pth'))
    rates = logged(tmp_path / 'a', 'lr')
    assert logged(tmp_path / 'b', 'lr') == {step: rates[step] for step in range(5, 13)}


def test_training_killed_at_random_moments_ends_as_an_unbroken_run(tmp_path):
    options = EVERY_STEP | {
        'default_hooks.checkpoint.max_keep_ckpts': 1,
        'model.dropout': 0.3,
        'train_cfg.max_iters': 40,
        'train_dataloader.num_workers': 1,
    }
    folder, moments = tmp_path / 'killed', random.Random(0)
    context = multiprocessing.get_context('forkserver')
    flags = dict(work_dir=folder, seed=1, resume=True, validate=False)
    statuses = []
    for step in sorted(moments.sample(range(30), 4)):
        job = context.Process(target=runs.train, args=(CONFIG, options), kwargs=flags)
        job.start()
        while job.is_alive() and not any(int(p.stem[5:]) > step for p in folder.glob('iter_*')):
            time.sleep(0.002)
        time.sleep(moments.uniform(0, 0.02))
        job.kill()
        job.join()
        statuses.append(job.exitcode)
    assert statuses[0] < 0
    assert max(statuses) <= 0
    ended = train(folder, options, seed=1, resume=True)
    assert torch.equal(weights(ended), weights(train(tmp_path / 'whole', options, seed=1)))
    assert not list(folder.glob('.partial*.pth'))
