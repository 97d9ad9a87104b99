"""`new_config`, and the path of docs/tutorial.md."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from radnet_mm.engine.checkpoint import load_model
from radnet_mm.engine.config import load_config, resolve_references
from radnet_mm.formats import read_tubes, write_tube_file
from radnet_mm.formats.cvat_writer import write_cvat
from radnet_mm.structures import TubeSet
from radnet_mm.video import open_video
from tests.apis.small import CHEAP, CONFIG, assert_same_tubes, options
from tests.engine.small_radnet import write_data
from tests.pretrained import tiny_options
from tests.running import run_command

TUTORIAL = Path(__file__).parents[2] / 'docs/tutorial.md'


def new_config(folder, *more, status=0):
    arguments = ['tubes.json', '--videos', 'videos', '--out', 'own.py', *more]
    return run_command('new_config', *arguments, cwd=folder, status=status)


def tutorial_commands(folder):
    """Yield the lines of its `sh` blocks as arguments of `radnet-mm`, as a shell expands them."""
    blocks = re.findall(r'```sh\n(.*?)```', TUTORIAL.read_text(), re.DOTALL)
    assignments = []
    for line in ''.join(blocks).splitlines():
        if re.match(r'\w+=', line):
            assignments.append(line)
            continue
        script = '\n'.join([*assignments, f"printf '%s\\n' {line}"])
        expanded = subprocess.check_output(['sh', '-ec', script], cwd=folder, text=True)
        program, *words = expanded.splitlines()
        assert program in ('mim', 'radnet-mm')
        yield [word for word in words if word != 'radnet_mm']


def test_the_tutorial(trained, xclip, tmp_path):
    write_cvat(replace(read_tubes(trained / 'tubes.json'), splits={}), tmp_path / 'labels')
    (tmp_path / 'videos').symlink_to(trained / 'videos')
    (tmp_path / 'new.mp4').symlink_to(trained / 'videos/v6.mp4')
    done = []
    for words in tutorial_commands(tmp_path):
        if words[0] in ('train', 'test'):
            words += tiny_options(xclip, 'FittedClassifier')
        elif '--actions' in words:
            words += tiny_options(xclip)
        run_command(*words, cwd=tmp_path)
        done.append(words[0])
    assert done[1:7] == ['convert', 'check_dataset', 'new_config', 'train', 'test', 'detect']

    found, tested = (read_tubes(tmp_path / name) for name in ('tubes.json', 'results.json'))
    assert sorted(found.classes) == ['run', 'walk']
    assert open_video(tmp_path / 'drawn/new.mp4').num_frames == 16
    name = next(iter(tested.videos))
    assert (tmp_path / f'tested/{name}.mp4').exists()
    # With no option at all, `detect` repeats what `mim test` found.
    arguments = ['--checkpoint', 'work_dirs/my_actions/iter_1.pth', '--out', 'same.json']
    run_command('detect', f'videos/{name}.mp4', *arguments, cwd=tmp_path)
    assert_same_tubes(
        tested.videos[name].tubes, read_tubes(tmp_path / 'same.json').videos[name].tubes
    )


def test_the_config_is_short_and_suits_the_data(tmp_path):
    folder = write_data(tmp_path / 'it\'s "{{$HOME:x}}" é')
    truth = read_tubes(folder / 'tubes.json')
    tubes = truth.videos['v0'].tubes
    tubes.append(replace(tubes[0], label=1))
    splits = {'Training': ['v0', 'v1'], 'validation': ['v2']}
    write_tube_file(TubeSet(truth.classes, truth.videos, splits), folder / 'tubes.json')
    new_config(folder)
    text = (folder / 'own.py').read_text(encoding='utf-8')
    assert len(text.splitlines()) < 30
    (tmp_path / 'moved.py').write_text(text.replace('ratio = 0.5', 'ratio = 0'), encoding='utf-8')
    cfg = resolve_references(load_config(tmp_path / 'moved.py'))
    dataset = cfg.train_dataloader.dataset
    assert Path(dataset.ann_file) == folder / 'tubes.json'
    assert (dataset.split, cfg.test_dataloader.dataset.split) == ('Training', 'validation')
    assert dataset.pipeline[1].flip_ratio == 0
    assert cfg.model.head.loss_cls.use_sigmoid
    assert (cfg.model.linker.trim, cfg.model.linker.min_length) == (True, 5)
    assert cfg.model.linker.top_k is None

    assert "no split 'train2'" in new_config(folder, '--force', '--train-split=train2', status=1)
    assert 'none of the training videos' in new_config(folder, '--force', '--videos=.', status=1)
    assert 'with a feature_encoder' in new_config(
        folder, '--force', '--base=daps_50salads.py', status=1
    )
    assert (folder / 'own.py').read_text(encoding='utf-8') == text


@pytest.mark.parametrize('changed', [[], ['model.backbone.base_channels=8', 'model.clip_len=3']])
def test_fine_tuning_keeps_the_network_and_takes_other_classes(trained, tmp_path, changed):
    source = trained / 'iter_2.pth'
    if changed:
        source = tmp_path / 'first/iter_2.pth'
        run_command('train', CONFIG, '--work-dir', source.parent, *options(trained, *changed))
    write_data(tmp_path, classes=['a', 'b', 'c'])
    new_config(tmp_path, '--checkpoint', source)
    still = ['--cfg-options', *CHEAP, 'optim_wrapper.optimizer.lr=1e-12']
    run_command('train', 'own.py', '--work-dir', '.', *still, cwd=tmp_path)
    (before, _), (after, description) = load_model(source), load_model(tmp_path / 'iter_2.pth')
    assert description.classes == ['a', 'b', 'c']
    for (name, old), new in zip(before.named_parameters(), after.parameters(), strict=True):
        if 'cls_convs' not in name:
            torch.testing.assert_close(new, old)
    other = ['--force', '--checkpoint', source, '--base', 'radnet_r18_jhmdb_flow.py']
    assert 'is a RADNet on flow' in new_config(tmp_path, *other, status=1)


def test_the_config_that_a_run_saved_is_a_base_for_other_data(trained, tmp_path):
    saved = trained / CONFIG
    before = saved.read_bytes()
    write_data(tmp_path, classes=['a', 'b', 'c'])
    new_config(tmp_path, '--base', saved)
    settings = [*CHEAP, 'model.input_size=(96,64)', 'data.held_out=0.3']
    assert 'frame_mAP' in run_command('train', 'own.py', '--cfg-options', *settings, cwd=tmp_path)
    model, description = load_model(tmp_path / 'work_dirs/own/iter_2.pth')
    assert (description.classes, model.num_classes) == (['a', 'b', 'c'], 3)
    assert str(trained) not in (tmp_path / 'work_dirs/own/own.py').read_text()
    assert saved.read_bytes() == before


def test_the_documented_neck_trains_and_detects(trained, tmp_path):
    text = TUTORIAL.with_name('extending.md').read_text()
    module, config = re.findall(r'```python\n(.*?)```', text, re.DOTALL)[:2]
    (tmp_path / 'my_parts.py').write_text(module)
    (tmp_path / 'my_neck.py').write_text(config)
    new_config(trained, '--base', CONFIG, '--out', tmp_path / 'my_actions.py')
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        run_command('train', 'my_neck.py', '--work-dir', '.', '--cfg-options', *CHEAP, cwd=tmp_path)
    detect = ['detect', trained / 'videos/v0.mp4', '--checkpoint', 'iter_2.pth', '--out', 'a.json']
    assert "'DifferenceNeck'" in run_command(*detect, cwd=tmp_path, status=1)
    run_command(*detect, '--import', 'my_parts', cwd=tmp_path)
    assert read_tubes(tmp_path / 'a.json').videos['v0'].tubes
