"""The train and test commands, on a toy model whose every step can be followed."""

import json
import pickle
import re
import shutil
from pathlib import Path

import pytest
import torch

from tests.running import run_command

CONFIG = Path(__file__).with_name('toy_config.py')


def train(work_dir, *flags, status=0, **options):
    pairs = [f'{key.replace("__", ".")}={value}' for key, value in options.items()]
    flags += ('--cfg-options', *pairs) if pairs else ()
    return run_command('train', CONFIG, '--work-dir', work_dir, *flags, status=status)


def load(path):
    return torch.load(path, weights_only=True)


def weights(path):
    return torch.cat([each.flatten() for each in load(path)['state_dict'].values()])


def logged(work_dir, key):
    (scalars,) = Path(work_dir).glob('*/vis_data/scalars.json')
    rows = [json.loads(line) for line in scalars.read_text().splitlines()]
    return {row['step']: row[key] for row in rows if key in row}


@pytest.fixture(scope='module')
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp('trained')
    train(folder, '--seed', 1, train_dataloader__dataset__journal=folder / 'journal')
    return folder


def test_losses_and_validation_are_logged(trained):
    assert list(logged(trained, 'loss')) == list(logged(trained, 'grad_norm')) == [2, 4, 6]
    assert list(logged(trained, 'toy/error')) == [3, 6]
    assert set(logged(trained, 'bits').values()) == {32}


def test_the_saved_config_trains_again_with_other_workers(trained, tmp_path):
    options = ['train_dataloader.num_workers=2', 'train_dataloader.dataset.journal=None']
    run_command('train', trained / CONFIG.name, '--work-dir', tmp_path, '--cfg-options', *options)
    assert torch.equal(weights(tmp_path / 'iter_6.pth'), weights(trained / 'iter_6.pth'))


def test_the_seed_flag_overrides_the_config(trained, tmp_path):
    train(tmp_path, '--seed', 0, randomness__seed=1)
    assert load(tmp_path / 'iter_6.pth')['meta']['seed'] == 0
    assert not torch.equal(weights(tmp_path / 'iter_6.pth'), weights(trained / 'iter_6.pth'))


def test_resuming_loads_only_the_remaining_batches_and_ends_the_same(trained, tmp_path):
    journal = tmp_path / 'journal'
    train(tmp_path, '--resume', trained / 'iter_3.pth', train_dataloader__dataset__journal=journal)
    whole = (trained / 'journal').read_text().splitlines()
    assert len(set(whole)) == 12
    assert journal.read_text().splitlines() == whole[6:]
    assert torch.equal(weights(tmp_path / 'iter_6.pth'), weights(trained / 'iter_6.pth'))


def test_resuming_at_1000_loads_no_past_batch(trained, tmp_path):
    checkpoint = load(trained / 'iter_3.pth')
    checkpoint['meta']['iter'] = 1000
    torch.save(checkpoint, tmp_path / 'late.pth')
    options = dict(train_cfg__max_iters=1002, train_dataloader__dataset__journal=tmp_path / 'loads')
    train(tmp_path, '--resume', tmp_path / 'late.pth', **options)
    assert len((tmp_path / 'loads').read_text().splitlines()) == 4


def test_a_moved_run_resumes_onto_a_longer_schedule(trained, tmp_path):
    moved = tmp_path / 'moved'
    moved.mkdir()
    shutil.copy(trained / 'iter_6.pth', moved)
    (moved / 'last_checkpoint').write_text('/no/longer/here/iter_6.pth')
    train(moved, '--resume', train_cfg__max_iters=12)
    train(tmp_path / 'straight', '--resume', train_cfg__max_iters=12)
    rates = logged(tmp_path / 'straight', 'lr')
    assert logged(moved, 'lr') == pytest.approx({step: rates[step] for step in (8, 10, 12)})


def test_resuming_runs_no_stored_config_and_deletes_no_named_file(trained, tmp_path):
    bystander = tmp_path / 'best_of_another_run.pth'
    bystander.touch()
    checkpoint = load(trained / 'iter_3.pth')
    code = f'open({str(tmp_path / "ran")!r}, "w")'
    checkpoint['meta'].update(config=code, cfg=code)
    checkpoint['message_hub']['runtime_info'].update(best_ckpt=str(bystander), best_score=1e9)
    torch.save(checkpoint, tmp_path / 'given.pth')
    best = dict(
        default_hooks__checkpoint__save_best='toy/error', default_hooks__checkpoint__rule='less'
    )
    (tmp_path / 'run').mkdir()
    (tmp_path / 'run/last_checkpoint').write_text(str(tmp_path / 'given.pth'))
    train(tmp_path / 'run', '--resume', **best)
    assert (tmp_path / 'run' / 'best_toy_error_iter_6.pth').exists()
    assert bystander.exists()
    assert not (tmp_path / 'ran').exists()


def test_amp_lr_scaling_and_no_validation(trained, tmp_path):
    train(tmp_path, '--amp', '--auto-scale-lr', '--no-validate')
    assert set(logged(tmp_path, 'bits').values()) == {16}
    assert logged(tmp_path, 'lr')[2] == pytest.approx(logged(trained, 'lr')[2] * 2 / 8)
    assert not logged(tmp_path, 'toy/error')


def test_averaged_weights_are_saved_and_resume_exactly(trained, tmp_path):
    config = tmp_path / 'averaged.py'
    config.write_text(
        f"_base_ = {str(CONFIG)!r}\ncustom_hooks = [dict(type='EMAHook', momentum=0.3)]\n"
    )
    run_command('train', config, '--work-dir', tmp_path / 'a', '--seed', 1)
    run_command(
        'train', config, '--work-dir', tmp_path / 'b', '--resume', tmp_path / 'a/iter_3.pth'
    )
    averaged = weights(tmp_path / 'a/iter_6.pth')
    assert not torch.allclose(averaged, weights(trained / 'iter_6.pth'))
    assert torch.equal(averaged, weights(tmp_path / 'b/iter_6.pth'))


def test_a_compiled_model_learns_the_same_under_the_same_names(trained, tmp_path):
    output = train(tmp_path, '--seed', 1, compile__backend='aot_eager')
    assert 'Compiling' in output
    compiled, plain = (load(each / 'iter_6.pth')['state_dict'] for each in (tmp_path, trained))
    torch.testing.assert_close(compiled, plain)


def test_dump_holds_every_sample(trained, tmp_path):
    dump = tmp_path / 'all.pkl'
    output = run_command('test', CONFIG, '--checkpoint', trained / 'iter_6.pth', '--dump', dump)
    errors = [sample['error'] for sample in pickle.loads(dump.read_bytes())]
    assert len(errors) == 7
    printed = float(re.search(r'toy/error: (\S+)', output)[1])
    assert printed == pytest.approx(sum(errors) / 7, abs=1e-4)


def test_weights_that_do_not_fit_are_refused_for_testing_but_fine_tuned(trained, tmp_path):
    checkpoint = trained / 'iter_6.pth'
    options = ('--cfg-options', 'model.num_classes=5')
    assert 'does not fit' in run_command('test', CONFIG, checkpoint, *options, status=1)
    train(tmp_path, load_from=checkpoint, model__num_classes=5, optim_wrapper__optimizer__lr=0)
    before, after = load(checkpoint)['state_dict'], load(tmp_path / 'iter_6.pth')['state_dict']
    assert torch.equal(after['layers.0.weight'], before['layers.0.weight'])
    assert len(after['layers.1.weight']) == 5


@pytest.mark.parametrize(
    ('flags', 'message'),
    [
        ('--cfg-options modle.size=3', "has no setting 'modle'"),
        ('--cfg-options model.sise=3', "unexpected keyword argument 'sise'"),
        ('--cfg-options train_cfg.max_iter=3', "unexpected keyword argument 'max_iter'"),
        ('--cfg-options model.type=Nothing', 'Nothing is not in the radnet_mm::model registry'),
        ('--cfg-options model', 'write KEY=VALUE'),
        ('--cfg-options optim_wrapper.optimizer.lr=1e30', 'the loss became'),
        ('--resume absent.pth', 'absent.pth: no such checkpoint'),
        ('--launcher pytorch', "needs the variable 'RANK'"),
        (
            '--cfg-options train_dataloader.num_workers=1 train_dataloader.dataset.fault=Oops',
            'error: Oops',
        ),
    ],
)
def test_a_mistake_ends_in_one_message(tmp_path, flags, message):
    assert message in train(tmp_path, *flags.split(), status=1).splitlines()[-1]
    assert not list(tmp_path.glob('*.pth'))
