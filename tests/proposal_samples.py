"""Small long videos, as features in which each action shows plainly."""

import json

import numpy as np

CONFIG = 'daps_50salads.py'


def write_features(folder, lengths=(90, 120, 100, 110, 10, 130, 80), channels=6):
    """The last two are test videos. One video is shorter than a window; the third has no action."""
    rng = np.random.default_rng(0)
    (folder / 'features').mkdir(exist_ok=True)
    database = {}
    for number, length in enumerate(lengths):
        rows = rng.normal(0, 0.1, (length, channels)).astype(np.float32)
        rows[:, 0] += 1
        actions, start = [], int(rng.integers(1, 5))
        while start < length - 2 and number != 2:
            end = start + int(rng.integers(3, 9))  # The last may pass the video's end.
            rows[start:end, :2] += [-1, 1]
            actions.append(dict(segment=[start / 2, end / 2], label='act'))
            start = end + int(rng.integers(4, 14))
        np.save(folder / f'features/v{number}.npy', rows)
        subset = 'training' if number < len(lengths) - 2 else 'validation'
        database[f'v{number}'] = dict(subset=subset, duration=length / 2, annotations=actions)
    (folder / 'truth.json').write_text(json.dumps({'database': database}))
    return folder


def options(folder, *more):
    return [
        '--cfg-options',
        f'data.ann_file={folder / "truth.json"}',
        f'data.place.features={folder / "features"}',
        'data.held_out=0',
        'model.in_channels=6',
        'model.pca_channels=4',
        'model.window=16',
        'model.steps=16',
        'model.window_stride=2',
        'model.encoder.out_channels=16',
        'train_dataloader.batch_size=16',
        'train_dataloader.num_workers=0',
        'train_cfg.max_iters=2',
        *more,
    ]
