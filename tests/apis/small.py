"""Options that make any shipped tube config cheap on `write_data`'s videos."""

import numpy as np

CONFIG = 'radnet_demo.py'
CHEAP = ['train_dataloader.batch_size=2', 'train_dataloader.num_workers=0', 'train_cfg.max_iters=2']


def options(folder, *more):
    data = [f'data.ann_file={folder / "tubes.json"}', f'data.videos={folder / "videos"}']
    return ['--cfg-options', *data, *CHEAP, *more]


def assert_same_tubes(first, second):
    assert first, 'no tubes were found, so nothing is compared'
    assert len(first) == len(second)
    first, second = (
        sorted(tubes, key=lambda tube: (tube.label, tube.score, *tube.boxes[0]))
        for tubes in (first, second)
    )
    for ours, theirs in zip(first, second):
        assert (ours.label, ours.start, ours.score) == (theirs.label, theirs.start, theirs.score)
        np.testing.assert_array_equal(ours.boxes, theirs.boxes)
