import os
import subprocess
import sys
from pathlib import Path

from radnet_mm.commands import main
from radnet_mm.formats.ranks import read_ranks
from radnet_mm.jobs import ranking
from radnet_mm.video import write_video
from tests.footage import panning

COMMAND = ['camera_motion', 'videos', '--out', 'ranks.csv', '--workers', '1']


def test_ctrl_c_keeps_the_ranked_videos(monkeypatch):
    for name in 'abc':
        write_video(f'videos/{name}.mp4', panning(3), 25)
    measure, measured = ranking.measure_camera_motion, []

    def interrupted_once(video, *arguments):
        measured.append(video.path.stem)
        if len(measured) == 3:
            raise KeyboardInterrupt
        return measure(video, *arguments)

    monkeypatch.setattr(ranking, 'measure_camera_motion', interrupted_once)
    assert (main(COMMAND), sorted(read_ranks('ranks.csv'))) == (130, ['a', 'b'])
    assert (main(COMMAND), sorted(read_ranks('ranks.csv'))) == (0, ['a', 'b', 'c'])
    assert measured == ['a', 'b', 'c', 'c']


def test_a_video_that_is_cut_short_is_used_and_named_on_every_run(capsys):
    path = Path('videos/cut.mp4')
    write_video(path, panning(60), 25)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    for _ in range(2):
        assert main(COMMAND) == 1
        assert 'cut.mp4: is damaged' in capsys.readouterr().err
        assert list(read_ranks('ranks.csv')) == ['cut']


def test_a_closed_pipe_ends_quietly_and_pytorch_is_not_needed():
    write_video('videos/a.mp4', panning(3), 25)
    reader, writer = os.pipe()
    os.close(reader)
    code = "import sys; sys.modules['torch'] = None; import radnet_mm.commands as c; exit(c.main())"
    env = {**os.environ, 'PYTHONPATH': str(Path(__file__).parents[2])}
    done = subprocess.run(
        [sys.executable, '-c', code, *COMMAND], stdout=writer, stderr=subprocess.PIPE, env=env
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b'')
    assert list(read_ranks('ranks.csv')) == ['a']
