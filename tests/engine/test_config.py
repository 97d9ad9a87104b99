"""Reading and completing configs."""

import pytest
from mmengine.config import Config

from radnet_mm.engine.config import (
    QuickConfig,
    check_validation,
    load_config,
    resolve_references,
)
from radnet_mm.errors import InputError
from radnet_mm.shipped import whole_configs
from tests.engine.test_runner import CONFIG


def test_one_option_reaches_every_reference():
    cfg = resolve_references(load_config(CONFIG, {'train_cfg.max_iters': 9, 'model.size': (2, 3)}))
    assert cfg.param_scheduler[2].end == 9
    assert cfg.test_dataloader.dataset.pipeline[0].scale == (2, 3)


def test_references_chain_and_index_and_leave_other_text():
    settings = dict(a=dict(b=[1, (2, 3)]), c='@a', d='@c.b.1.0', e='me@host', f='@ home')
    cfg = resolve_references(Config(settings))
    assert (cfg.d, cfg.e, cfg.f) == (2, 'me@host', '@ home')


@pytest.mark.parametrize(
    ('settings', 'message'),
    [
        (dict(a='@b.c', b=dict()), '@b.c refers to no setting'),
        (dict(a='@b', b='@a'), 'circular'),
        (dict(a=dict(b='@a')), 'circular'),
        (dict(a='@a.b'), 'circular'),
    ],
)
def test_bad_references_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        resolve_references(Config(settings))


def test_a_printed_config_reads_back_the_same():
    settings = dict(
        a=dict(b=(float('inf'), -float('inf')), c=["it's inf", 'say "nan"\n', None]),
        long='many words ' * 30,
    )
    assert Config.fromstring(QuickConfig(settings).pretty_text, '.py').to_dict() == settings


def test_a_broken_or_absent_config_is_named(tmp_path):
    (tmp_path / 'broken.py').write_text('model = dict(')
    with pytest.raises(InputError, match=r'broken\.py: SyntaxError'):
        load_config(tmp_path / 'broken.py')
    with pytest.raises(InputError, match='no such config'):
        load_config(tmp_path / 'absent.py')


@pytest.mark.parametrize('path', whole_configs().values(), ids=lambda path: path.stem)
def test_shipped_configs_are_found_by_name_and_choose_nothing_on_test_videos(path):
    cfg = resolve_references(load_config(path.name))
    check_validation(cfg)
    assert cfg.filename == str(path)


def with_validation(**changes):
    train = dict(ann_file='a.json', split='train1', held_out=0.1, pipeline=[])
    return Config(
        dict(
            train_dataloader=dict(dataset=dict(type='RepeatDataset', dataset=train)),
            val_dataloader=dict(dataset={**train, 'subset': 'held_out', **changes}),
            test_dataloader=dict(dataset=dict(ann_file='a.json', split='test1', pipeline=[])),
            default_hooks=dict(checkpoint=dict(save_best='frame_mAP@0.5')),
        )
    )


@pytest.mark.parametrize(
    ('changes', 'stage'),
    [
        (dict(split='test1', subset='train'), 'test'),
        (dict(split='test1'), 'test'),
        (dict(subset='train'), 'train'),
        (dict(held_out=0.5), 'train'),
        (dict(held_out_seed=1), 'train'),
    ],
)
def test_best_is_never_chosen_on_seen_or_test_videos(changes, stage):
    with pytest.raises(InputError, match=f'on {stage} videos'):
        check_validation(with_validation(**changes))


@pytest.mark.parametrize(
    ('changes', 'validates'),
    [({}, True), (dict(split='val', subset='train'), True), (dict(held_out=0), False)],
)
def test_validation_runs_if_videos_are_kept_for_it(changes, validates):
    cfg = with_validation(**changes)
    check_validation(cfg)
    assert (cfg.val_dataloader is not None) == validates
