"""`detect` on many videos: stopped, killed, repeated and given bad outputs."""

import errno
import multiprocessing
import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
import torch

from radnet_mm.apis import RADNetInferencer
from radnet_mm.commands import main
from radnet_mm.errors import InputError
from radnet_mm.formats import read_tubes
from radnet_mm.video import open_video, write_video
from tests import running  # noqa: F401  It preloads the fork server.
from tests.apis.bright_box import scene, write_checkpoint

COUNT = 8
COMMAND = ['detect', 'videos', '--checkpoint', 'bright.pth', '--device', 'cpu']


@pytest.fixture(autouse=True)
def inputs(seeded_and_exact_in_an_empty_folder):
    write_checkpoint('bright.pth')
    for number in range(COUNT):
        write_video(f'videos/{number}.mp4', scene(30, (number, 20 + number)), 25)


def detect_and_log(folder, arguments, started):
    """Run the command, noting each video that it starts on in `log`."""
    os.chdir(folder)
    detect = RADNetInferencer.detect

    def logged(self, video, *args, **kwargs):
        with Path('log').open('a') as log:
            print(video.path.stem, file=log)
        started.set()
        return detect(self, video, *args, **kwargs)

    RADNetInferencer.detect = logged
    sys.exit(main(arguments))


def start(folder, *options):
    """Return the process once it is at its first video, or has ended."""
    context = multiprocessing.get_context('forkserver')
    started = context.Event()
    arguments = [*COMMAND, '--csv', 'tubes.csv', '--render', 'drawn', *options]
    process = context.Process(target=detect_and_log, args=(folder, arguments, started))
    process.start()
    while process.is_alive() and not started.wait(0.01):
        pass
    return process


def outputs(folder):
    drawn = {
        path.name: open_video(path).read([15]).tobytes() for path in folder.glob('drawn/*.mp4')
    }
    return (folder / 'tubes.json').read_bytes(), (folder / 'tubes.csv').read_bytes(), drawn


def test_killed_at_random_moments_it_ends_as_an_unbroken_run(tmp_path):
    broken = tmp_path / 'broken'
    shutil.copytree('videos', broken / 'videos')
    shutil.copy('bright.pth', broken)
    unbroken = start(tmp_path)
    unbroken.join()
    assert unbroken.exitcode == 0

    # Each kill comes a random while after a random step, so that it hits on any machine.
    draws, kills = random.Random(0), [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL]
    steps = sorted(draws.sample(range(1, COUNT), 3) + draws.sample(range(COUNT, 2 * COUNT - 2), 1))
    for number, step in zip(kills, steps):
        process = start(broken)
        while process.is_alive() and finished_steps(broken) < step:
            time.sleep(0.001)
        time.sleep(draws.uniform(0, 0.005))
        os.kill(process.pid, number)
        process.join()
        assert process.exitcode == -number
    last = start(broken)
    last.join()
    assert last.exitcode == 0
    assert outputs(broken) == outputs(tmp_path)
    assert len((broken / 'log').read_text().split()) <= COUNT + len(kills)
    assert not [*broken.glob('.partial-*'), *broken.glob('drawn/.partial-*')]


def finished_steps(folder):
    return len([*folder.glob('.radnet/*.videos/[!.]*'), *folder.glob('drawn/[!.]*')])


def test_a_full_disk_while_drawing_costs_no_tubes(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, 'No space left on device')

    with monkeypatch.context() as patch:
        patch.setattr(RADNetInferencer, 'render', full)
        assert main([*COMMAND, '--render', 'drawn']) == 1
    assert len(read_tubes('tubes.json').videos) == COUNT
    monkeypatch.setattr(RADNetInferencer, 'detect', full)
    assert main([*COMMAND, '--render', 'drawn']) == 0
    assert len(list(Path('drawn').glob('*.mp4'))) == COUNT


def test_a_stream_that_is_cut_keeps_its_tubes(monkeypatch):
    def frames():
        yield from scene(30, (0, 30))
        raise InputError('the stream was cut')

    live = RADNetInferencer.live
    monkeypatch.setattr(
        RADNetInferencer, 'live', lambda self, _, *rest: live(self, frames(), *rest)
    )
    assert main(['detect', '--camera', 'stream', '--checkpoint', 'bright.pth']) == 1
    assert read_tubes('tubes.json').videos['camera'].tubes[0].end == 30


def test_other_weights_or_options_give_other_tubes():
    def best_score(*options):
        assert main([*COMMAND, '--shard', f'1/{COUNT}', *options]) == 0
        return round(read_tubes('tubes.json').videos['0'].tubes[0].score, 1)

    assert (best_score(), best_score('--classes', '=faint'), best_score()) == (0.9, 0.1, 0.9)
    checkpoint = torch.load('bright.pth', weights_only=True)
    checkpoint['state_dict']['scores'][0] = 0.7
    torch.save(checkpoint, 'bright.pth')
    assert best_score() == 0.7
    assert read_tubes('tubes.json').threshold == RADNetInferencer('bright.pth').threshold


@pytest.mark.skipif(sys.platform != 'linux', reason='other systems refuse such names')
def test_a_name_that_is_not_utf8_gets_a_result():
    Path('videos/0.mp4').rename(os.fsdecode(b'videos/caf\xe9.mp4'))
    assert (
        main([*COMMAND, '--shard', f'{COUNT}/{COUNT}', '--csv', 'a.csv', '--render', 'drawn']) == 0
    )
    assert list(read_tubes('tubes.json').videos) == ['caf\\xe9']
    assert open_video('drawn/caf\\xe9.mp4').num_frames == 30


@pytest.mark.parametrize(
    'arguments',
    [
        'videos/0.mov --render videos',
        '--csv videos/0.mp4 videos/1.mp4',
        'videos/1.mp4 --out annotations.json',
    ],
)
def test_a_users_file_is_not_replaced(capsys, arguments):
    shutil.copy('videos/1.mp4', 'videos/0.mov')
    Path('annotations.json').write_text('{}')
    before = Path('videos/0.mp4').read_bytes()
    assert main(['detect', *arguments.split(), '--checkpoint', 'bright.pth']) == 1
    assert '--overwrite' in capsys.readouterr().err
    assert (Path('videos/0.mp4').read_bytes(), Path('annotations.json').read_text()) == (
        before,
        '{}',
    )
