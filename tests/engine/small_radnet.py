"""Seven small videos, and the options that shrink a shipped RADNet config to suit them."""

from radnet_mm.formats import write_tube_file
from radnet_mm.structures import TubeSet
from tests.footage import box_video

CONFIG = 'radnet_r18_jhmdb.py'


def write_data(folder, classes=('walk', 'run')):
    videos = {
        f'v{number}': box_video(folder, f'v{number}', 10 + number, label=number % len(classes))
        for number in range(7)
    }
    splits = {'train1': list(videos), 'test1': list(videos)}
    write_tube_file(TubeSet(list(classes), videos, splits), folder / 'tubes.json')
    return folder


def options(folder, *more):
    return [
        '--cfg-options',
        f'data.ann_file={folder / "tubes.json"}',
        f'data.videos={folder / "videos"}',
        'model.input_size=(96,96)',
        'model.backbone.base_channels=8',
        'model.backbone.init_cfg=None',
        'train_dataloader.batch_size=2',
        'train_dataloader.num_workers=0',
        'train_cfg.max_iters=2',
        *more,
    ]
