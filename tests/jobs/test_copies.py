from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from radnet_mm.commands import main
from radnet_mm.formats import read_tubes, write_tube_file
from radnet_mm.structures import TubeSet
from radnet_mm.video import open_video
from tests.footage import box_video, encode, panning


def annotate(videos, classes=('a', 'b'), train='v', test='w'):
    splits = {'train1': [train], 'test1': [test]}
    write_tube_file(TubeSet(list(classes), videos, splits), 'labels.json')


def copy(command, *options):
    return main([command, 'videos', '--annotations', 'labels.json', '--out', 'copy', *options])


@pytest.mark.parametrize('command', ['shake', 'repack'])
def test_two_splits_share_a_folder_and_follow_edited_labels(tmp_path, capsys, command):
    videos = {name: box_video(tmp_path, name, 4) for name in 'vw'}
    annotate(videos)
    assert copy(command, '--split', 'train1') == copy(command, '--split', 'test1') == 0
    both = read_tubes('copy/annotations.json')
    assert (sorted(both.videos), both.splits) == (['v', 'w'], {'train1': ['v'], 'test1': ['w']})

    videos['v'] = replace(videos['v'], tubes=[replace(videos['v'].tubes[0], label=1)])
    annotate(videos, train='w', test='v')
    capsys.readouterr()
    assert copy(command) == 0
    assert '(1 were there already)' in capsys.readouterr().out
    edited = read_tubes('copy/annotations.json')
    assert (edited.videos['v'].tubes[0].label, edited.splits['test1']) == (1, ['v'])


@pytest.mark.parametrize('own', ['copy/annotations.json', 'copy/videos/v.mp4'])
def test_a_project_is_not_written_over(tmp_path, own):
    annotate({name: box_video(tmp_path, name, 4) for name in 'vw'})
    Path('copy/videos').mkdir(parents=True)
    Path(own).write_text('mine')
    assert copy('repack') == 1
    assert Path(own).read_text() == 'mine'
    assert copy('repack', '--overwrite') == 0


@pytest.mark.parametrize('command', ['shake', 'repack'])
def test_copies_keep_uneven_timestamps(command):
    ticks = np.array([0, 1, 2, 6, 10, 11])
    encode('v.mp4', panning(6), ticks=ticks)
    assert main([command, 'v.mp4', '--out', 'copy']) == 0
    np.testing.assert_allclose(open_video('copy/videos/v.mp4').times[:-1], ticks / 25, atol=1e-3)
