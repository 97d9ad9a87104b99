"""Small label files of each format, and `convert` as a function."""

import json
from pathlib import Path

from radnet_mm.commands import main
from radnet_mm.formats import read_tubes

MOT = '1,1,10,20,30,40,1,1,1\n2,1,12.5,20,30,40,1,1,0.5\n2,2,50,60,10,10,1,2,1\n'
AVA = (
    'café,0902,0.1,0.2,0.5,0.8,12,0\n'
    'café,0902,0.1,0.2,0.5,0.8,17,0\n'
    'café,0903,0.3,0.2,0.7,0.8,12,0\n'
    'café,0905,0.3,0.2,0.7,0.8,12,0\n'
)
YOWO = '1 10 20 40 60\n1 100.5 20 140 60\n'


def convert(*arguments):
    """Run the command in the current folder, and read what it wrote."""
    assert main(['convert', *map(str, arguments), '--out', 'out.json']) == 0
    return read_tubes('out.json')


def refusal(capsys, *arguments):
    """The message with which the command stops."""
    assert main(['convert', '--out', 'refused.json', *map(str, arguments)]) == 1
    assert not Path('refused.json').exists()
    return capsys.readouterr().err


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def cvat_box(frame, x=10, outside=0, rotation=0, **attributes):
    inner = ''.join(f'<attribute name="{k}">{v}</attribute>' for k, v in attributes.items())
    return (
        f'<box frame="{frame}" outside="{outside}" keyframe="1" rotation="{rotation}" '
        f'xtl="{x}" ytl="20" xbr="{x + 30}" ybr="60">{inner}</box>\n'
    )


def cvat_track(*boxes, label='run', id=0, **attributes):
    extra = ''.join(f' {key}="{value}"' for key, value in attributes.items())
    return f'<track id="{id}" label="{label}"{extra}>\n{"".join(boxes)}</track>\n'


def cvat_task(tag='task', **fields):
    inner = ''.join(f'<{key}>{value}</{key}>' for key, value in fields.items())
    size = '<original_size><width>320</width><height>240</height></original_size>'
    return f'<{tag}>{inner}{size}</{tag}>'


def cvat(*tracks, meta=None):
    meta = meta or cvat_task(name='first try', source='clip.mp4', size=50, stop_frame=49)
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<annotations><version>1.1</version>\n'
        f'<meta>{meta}</meta>\n{"".join(tracks)}</annotations>\n'
    )


def keyframe(frame, x, enabled=True, **fields):
    box = dict(x=x, y=10, width=20, height=50)
    return dict(frame=frame, enabled=enabled, time=frame / 24, **box, **fields)


def region(*sequence, **fields):
    value = dict(framesCount=240, duration=10, sequence=sequence, labels=['run']) | fields
    return dict(id='r1', type='videorectangle', value=value)


def label_studio(*results, video='/data/upload/3/0a1b2c3d-clip.mp4', more_tasks=()):
    task = dict(id=41, data=dict(video=video), annotations=[dict(result=results)])
    return json.dumps([task, *more_tasks])
