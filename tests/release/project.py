"""A folder with the files that the docs name, made of the stored ones."""

import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from radnet_mm.commands import main
from radnet_mm.formats import read_tubes, write_tube_file
from radnet_mm.structures import TubeSet

STORED = Path(__file__).with_name('stored')
UCF_VIDEO = 'Biking/v_Biking_g01_c01'

#: Each stored file, and the other names under which the docs use its kind.
COPIES = {
    'compact.pth': ['model.pth', 'detector.pth', 'radnet.pth', 'iter_1000.pth'],
    'published.safetensors': ['model.safetensors'],
    'daps.pth': ['iter_2000.pth', 'work_dirs/daps_r18_ucf24/iter_2000.pth'],
    'tubes.json': ['results.json', 'act.json', 'radnet.json'],
    'videos': ['my_videos', 'more_videos', 'data/jhmdb/videos'],
    'videos/clip3.mp4': ['match.mp4', 'new.mp4', 'shaky.mp4', 'walk.mp4', 'clip.mp4'],
    'encoder.safetensors': ['hub/models--example--encoder/snapshots/main/model.safetensors'],
    'my_actions.py': [
        'mine.py',
        'other.py',
        'my_segments.py',
        'neck_a.py',
        'neck_b.py',
        'my_neck.py',
        'CONFIG',
    ],
}


def write_project(folder):
    shutil.copytree(STORED, folder, dirs_exist_ok=True)
    for source, names in COPIES.items():
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if (STORED / source).is_dir() else shutil.copy)(
                STORED / source, folder / name
            )
    truth = read_tubes(STORED / 'annotations.json')
    _write_ucf24(folder / 'data/ucf24', truth.videos['clip0'])
    _write_thumos(folder / 'data/thumos14/test')
    rows = ''.join(f'clip{n},0.1,0.5,dive\n' for n in range(4))
    (folder / 'labels.csv').write_text(f'video,start,end,label\n{rows}')
    (folder / 'results.txt').write_text('clip3 0.1 0.4 7 0.9\n')
    rare = [f'aerobic {name}' for name in ('kick jump', 'off axis jump', 'butterfly jump')]
    rare += ['aerobic balance turn', 'basketball save', 'basketball jump ball']
    write_tube_file(replace(truth, classes=[*truth.classes, *rare]), folder / 'multisports.json')
    write_tube_file(TubeSet(truth.classes, truth.videos), folder / 'unsplit.json')
    for name, labels in ('actions', truth), ('persons', _as_persons(truth)):
        write_tube_file(labels, folder / f'data/jaad/{name}.json')
    for command in (
        'convert annotations.json --out data/jhmdb/JHMDB-GT.pkl',
        'convert annotations.json --out data/ucf24/UCF101v2-GT.pkl',
        'convert multisports.json --out multisports_GT.pkl',
        'convert unsplit.json --to cvat --out labels',
        'convert unsplit.json --to cvat --out exports',
        'camera_motion videos --out ranks.csv',
        'camera_motion videos --out jhmdb.csv',
    ):
        assert main(command.split()) == 0


def _as_persons(truth):
    one_class = np.zeros(len(truth.classes), int)
    videos = {name: video.relabelled(one_class) for name, video in truth.videos.items()}
    return TubeSet(['person'], videos)


def _write_ucf24(folder, video):
    boxes = video.tubes[0].boxes.copy()
    boxes[:, 2:] -= boxes[:, :2]
    entry = dict(numf=len(boxes), annotations=[dict(sf=0, ef=len(boxes), boxes=boxes)])
    folder.mkdir(parents=True)
    names = [UCF_VIDEO, UCF_VIDEO.replace('g01', 'g08'), UCF_VIDEO.replace('g01', 'g09')]
    (folder / 'pyannot.pkl').write_bytes(pickle.dumps(dict.fromkeys(names, entry), protocol=2))


def _write_thumos(folder):
    folder.mkdir(parents=True)
    (folder / 'BaseballPitch_test.txt').write_text('clip3 0.12 0.38\nclip3 0.6 0.84\n')
