"""Damaged or oversized input ends in one clear error, never in a traceback or a hang."""

import json
import os
import pickle
import random
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from radnet_mm.commands import main
from radnet_mm.formats import read_tubes, write_tube_file
from radnet_mm.formats.act import write_act
from tests.formats.label_samples import (
    AVA,
    MOT,
    YOWO,
    cvat,
    cvat_box,
    cvat_task,
    cvat_track,
    keyframe,
    label_studio,
    region,
    write,
)
from tests.tube_samples import BOX, one_video, still

ROUNDS = int(os.environ.get('RADNET_DAMAGE_ROUNDS', 120))
ODD_VALUES = b'-1 0 0.5 1e309 1e-320 nan 4000000000 99999999999999999999999 null [] {} "" x'.split()
CONVERT = '--out out.json --size 320 240 --fps 10'
SINGLE_FILES = ['ava.csv', 'headed.csv', 'cvat.xml', 'cvat.zip', 'studio.json']
COMMANDS = {
    **{name: f'convert {name} {CONVERT}' for name in [*SINGLE_FILES, 'act.pkl', 'pyannot.pkl']},
    'multisports.csv': f'convert multisports.csv --format multisports {CONVERT}',
    **dict.fromkeys(['s/gt/gt.txt', 's/gt/labels.txt', 's/seqinfo.ini'], f'convert s {CONVERT}'),
    'yowo/run/a/2.txt': f'convert yowo {CONVERT}',
    **dict.fromkeys(
        ['found.json', 'truth.json', 'ranks.csv'], 'score truth.json found.json --ranks ranks.csv'
    ),
}


def write_samples():
    write('s/gt/gt.txt', MOT)
    write('s/gt/labels.txt', 'walk\nrun\n')
    write(
        's/seqinfo.ini', '[Sequence]\nname=s\nframeRate=30\nseqLength=9\nimWidth=64\nimHeight=48\n'
    )
    write('ava.csv', AVA)
    write('multisports.csv', 'a.mp4,1,0,0,0.5,1,0,0\na.mp4,2,0,0,0.5,1,0,0\n')
    write('headed.csv', 'video,frame,id,x,y,w,h,action,split\na,1,p,1,2,9,9,run,val\n')
    write('yowo/run/a/1.txt', YOWO)
    write('yowo/run/a/2.txt', YOWO)
    write('ranks.csv', 'video,rank\nclip,0.5\n')
    tasks = cvat_task(id=1, name='a', size=9) + cvat_task(
        id=2, name='b', size=4, start_frame=1, stop_frame=7, frame_filter='step=2'
    )
    track = cvat_track(cvat_box(10, action='a'), cvat_box(12), cvat_box(14, outside=1), task_id=2)
    write('cvat.xml', cvat(track, meta=f'<project><tasks>{tasks}</tasks></project>'))
    with zipfile.ZipFile('cvat.zip', 'w', zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            zipfile.ZipInfo('a.xml'), Path('cvat.xml').read_text(), zipfile.ZIP_DEFLATED
        )
    write(
        'studio.json',
        label_studio(region(keyframe(1, 10), keyframe(9, 20, False), keyframe(230, 5))),
    )
    write_act(one_video(still(1, 3), width=32, height=24), 'act.pkl')
    write_tube_file(one_video(still(1, 3)), 'truth.json')
    write_tube_file(one_video(still(1, 3, score=0.5), detections=[[1, 0, 0.5, *BOX]]), 'found.json')
    tube = {'sf': np.uint8(1), 'ef': 3, 'boxes': np.ones((2, 4), np.uint8)}
    write('pyannot.pkl', pickle.dumps({'A/v_A_g01_c01': {'numf': 9, 'annotations': [tube]}}, 3))


def damage(content, rng):
    for _ in range(rng.randint(1, 2)):
        start = rng.randrange(len(content) + 1)
        stop = start + rng.choice([1, 1, 4, 30])
        patches = [b'', content[start:stop] * 2, rng.randbytes(stop - start)]
        patch = rng.choice([*patches, rng.choice(b'" , \n < \0 - ('.split(b' '))])
        values = list(re.finditer(rb'\d[\d.]*|"\w*"', content))
        if values and rng.random() < 0.5:
            (start, stop), patch = rng.choice(values).span(), rng.choice(ODD_VALUES)
        content = content[:start] + patch + content[stop:] * (rng.random() < 0.95)
    return content


@pytest.mark.filterwarnings('error::RuntimeWarning')
@pytest.mark.parametrize(('damaged', 'command'), COMMANDS.items(), ids=COMMANDS)
def test_damage_gives_a_result_or_a_message(capsys, caplog, damaged, command):
    write_samples()
    whole = Path(damaged).read_bytes()
    assert main(command.split()) == 0
    statuses = set()
    for seed in range(ROUNDS):
        write(damaged, damage(whole, random.Random(seed)))
        status = main(command.split())
        statuses.add(status)
        message = capsys.readouterr().err
        if status:
            assert re.match(r'radnet-mm \w+: error: .*\.(\w{3,4})\b', message), (seed, message)
        elif command.startswith('convert'):
            read_tubes('out.json')
    assert 1 in statuses or 'Skipped' in caplog.text


def write_oversized():
    """Write inputs past each limit, and return a word of the message that each must get."""
    entities = ''.join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    write('entities.xml', f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><a>&e9;</a>')
    write('deep.xml', '<a>' * 100_000)
    write('deep.json', '{"format": "radnet-tubes", "x": ' + '[' * 1_000_000)
    write('far.txt', '4000000000,1,10,20,30,40,1,1,1\n')
    write('far.xml', cvat(cvat_track(cvat_box(0), cvat_box(4_000_000_000))))
    held = region(keyframe(1, 10), framesCount=6_000_000)
    write('held.json', label_studio(*[held] * 1000))
    write('lines.txt', '1\n' * 10_000_001)
    for name, size in (('large.csv', 513 << 20), ('large.json', (8 << 30) + 1)):
        with Path(name).open('wb') as file:
            file.truncate(size)
    with (
        zipfile.ZipFile('large.zip', 'w', zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open('a.xml', 'w') as member,
    ):
        member.writelines([b' ' * (1 << 20)] * 513)
    rows = np.column_stack([np.arange(1, 100_001), np.ones((100_000, 4))])
    tubes = {'clip': {0: [rows] * 100_000}}
    write('shared.pkl', pickle.dumps(dict(labels=['a'], nframes={'clip': 9}, gttubes=tubes)))
    write('memo.pkl', b'\x80\x02]r\xff\xff\xff\x7f.')
    return {
        'entities.xml': 'entities',
        'deep.xml': '32 levels',
        'deep.json': 'nested too deeply',
        'far.txt': 'from 0 to 9,999,999',
        'far.xml': 'frame 4000000000',
        'held.json': 'limit of 10,000,000 boxes',
        'lines.txt': 'limit of 10,000,000 lines',
        'large.csv': 'over the limit',
        'large.json': 'over the limit',
        'large.zip': 'over the limit',
        'shared.pkl': 'limit of 10,000,000 boxes',
        'memo.pkl': 'neither',
    }


@pytest.mark.skipif(sys.platform != 'linux', reason='needs a limit on memory')
def test_input_past_a_limit_is_refused_under_a_memory_cap():
    expected = write_oversized()
    program = f"""
import resource
from radnet_mm.commands import main
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
for name in {json.dumps(list(expected))}:
    assert main(['convert', name, '--out', 'out.json', '--size', '320', '240']) == 1
"""
    env = os.environ | {'OPENBLAS_NUM_THREADS': '1'}
    run = subprocess.run(
        [sys.executable, '-c', program], env=env, capture_output=True, text=True, timeout=300
    )
    assert run.returncode == 0, run.stderr
    for (name, words), message in zip(expected.items(), run.stderr.splitlines(), strict=True):
        assert name in message
        assert words in message
