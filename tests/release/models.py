"""Each stored checkpoint's shipped config, and the options that made it tiny."""

import json
from typing import NamedTuple

import numpy as np

STEPS = 1000
VIDEO = 'videos/clip3.mp4'


class Recipe(NamedTuple):
    config: str
    options: list[str]

    def arguments(self, *more):
        return [self.config, '--cfg-options', *self.options, *more]


def _detector(prefix='model'):
    settings = [
        'input_size=(64,48)',
        'backbone.base_channels=4',
        'backbone.num_stages=2',
        'backbone.strides=(2,2)',
        'backbone.dilations=(1,1)',
        'backbone.out_indices=(0,1)',
        'backbone.frozen_stages=0',
        'backbone.init_cfg=None',
        'frame_neck.0.inner_channels=2',
        'frame_neck.0.out_channels=4',
        'head.anchor_generator.ratios=[[],[],[],[]]',
        'neck.2.reduction=2',
    ]
    return [f'{prefix}.{setting}' for setting in settings]


_TUBES = [
    'data.ann_file=annotations.json',
    'data.videos=videos',
    'data.held_out=0',
    'train_dataloader.batch_size=4',
    'model.test_cfg.precision=float32',
    'optim_wrapper.precision=float32',
]
_SEGMENTS = [
    'data.ann_file=segments.json',
    'data.place.features=features',
    'data.train_split=training',
    'data.test_split=validation',
    'data.held_out=0',
    'train_dataloader.batch_size=4',
    'model.in_channels=8',
    'model.window=12',
    'model.window_stride=4',
    'model.steps=12',
    'model.encoder.out_channels=8',
]
_RESNET = ['depth=18', 'base_channels=4', 'num_stages=2', 'strides=(1,2)', 'dilations=(1,1)']
_RESNET += ['out_indices=(1,)']
_TRANSFORMER = ['channels=64', 'image_size=16', 'patch_size=4']

COMPACT = Recipe('radnet_r18_jhmdb.py', [*_TUBES, *_detector()])
FLOW = Recipe('radnet_r18_jhmdb_flow.py', [*COMPACT.options, 'data.flow=flow'])
TWO_STREAM = Recipe(
    'radnet_r18_jhmdb_two_stream.py',
    [*_TUBES, *_detector('model.rgb'), *_detector('model.flow'), 'model.input_size=(64,48)'],
)
FAST = Recipe(
    'radnet_fast_jhmdb.py',
    [
        *COMPACT.options,
        *(f'model.recognizer.model.backbone.{setting}' for setting in _RESNET),
        'model.recognizer.pipeline.1.scale=(32,32)',
        'model.recognizer.pretrained=None',
    ],
)
ACCURATE = Recipe(
    'radnet_accurate_jhmdb.py',
    [
        *COMPACT.options,
        *(f'model.recognizer.model.backbone.{setting}' for setting in _TRANSFORMER),
        *(f'model.recognizer.refiner.backbone.{setting}' for setting in _TRANSFORMER),
        'model.recognizer.model.backbone.depth=2',
        'model.recognizer.refiner.backbone.depth=1',
        'model.recognizer.pipeline.1.scale=(16,16)',
        'model.recognizer.pretrained=None',
        'model.recognizer.refiner.pretrained=None',
        'model.recognizer.refiner.crop_size=(20,24)',
        'model.recognizer.refiner.steps=400',
    ],
)
DAPS = Recipe(
    'daps_r18_ucf24.py',
    [
        *_SEGMENTS,
        'model.pca_channels=4',
        'model.head.num_anchors=4',
        *(f'feature_encoder.recognizer.backbone.{setting}' for setting in _RESNET),
        'feature_encoder.clips.stride=1',
        'feature_encoder.clips.transforms.0.scale=(32,32)',
    ],
)
PAIRS = Recipe(
    'pairs_50salads.py', [*_SEGMENTS, 'model.head.pair_channels=8', 'model.encoder.dilations=(1,2)']
)

DETECTORS = {
    'compact.pth': COMPACT,
    'published.safetensors': COMPACT,
    'two_stream.pth': TWO_STREAM,
    'fast.pth': FAST,
    'accurate.pth': ACCURATE,
}
PROPOSERS = {'daps.pth': DAPS, 'pairs.pth': PAIRS}


def onnx_facts(folder):
    """The compact model's metadata, and every 16th of its outputs for a clip of stripes."""
    from onnxruntime import InferenceSession

    features = InferenceSession(f'{folder}/frame_features.onnx')
    head = InferenceSession(f'{folder}/clip_head.onnx')
    frames = (np.arange(2 * 48 * 64 * 3) * 7 % 251).astype(np.uint8).reshape(2, 48, 64, 3)
    levels = features.run(None, {'frames': frames})
    clip = {f'level{number}': level[None] for number, level in enumerate(levels)}
    outputs = head.run(['scores', 'tubelets'], clip)
    return dict(
        metadata=json.loads(head.get_modelmeta().custom_metadata_map['radnet_mm']),
        outputs=np.concatenate([each[0, ::16].ravel() for each in outputs]),
    )
