"""A `TwoStreamRADNet` checkpoint from two streams that were trained apart."""

from pathlib import Path

import torch

from radnet_mm.engine.checkpoint import Description, load_model, write_checkpoint
from radnet_mm.errors import InputError

_MUST_AGREE = ('clip_len', 'frame_interval', 'input_size')


def join_streams(
    rgb_source: str | Path, flow_source: str | Path, out: str | Path, fusion: str = 'mean'
) -> None:
    """Write a checkpoint that describes itself, with the RGB stream's linker and test settings."""
    (rgb, rgb_about), (flow, flow_about) = load_model(rgb_source), load_model(flow_source)
    for source, about, wanted in (
        (rgb_source, rgb_about, 'rgb'),
        (flow_source, flow_about, 'flow'),
    ):
        if [step.get('modality', 'rgb') for step in about.test_pipeline] != [wanted]:
            raise InputError(f'{source} is no {wanted} stream. Give the RGB checkpoint first.')
        if about.model.get('recognizer') or about.model.get('stages'):
            raise InputError(f'{source} has a recogniser. Join the streams first, then add one.')
    different = [key for key in _MUST_AGREE if getattr(rgb, key) != getattr(flow, key)]
    if rgb_about.classes != flow_about.classes:
        different.append('classes')
    if rgb.camera != flow.camera:
        different.append('camera')
    if not different and not torch.equal(
        *(each.get_buffer('head.anchors') for each in (rgb, flow))
    ):
        different.append('anchors')
    if different:
        raise InputError(f'{rgb_source} and {flow_source} differ in their {", ".join(different)}.')

    model = dict(
        type='TwoStreamRADNet',
        rgb=rgb_about.model,
        flow=flow_about.model,
        fusion=fusion,
        **{key: getattr(rgb, key) for key in _MUST_AGREE},
        **{key: rgb_about.model.get(key) for key in ('camera', 'linker', 'test_cfg')},
    )
    min_size = rgb_about.test_pipeline[0].get('min_size')
    pipeline = [{**flow_about.test_pipeline[0], 'modality': 'rgb+flow', 'min_size': min_size}]
    weights = {**rgb.state_dict(prefix='rgb.'), **flow.state_dict(prefix='flow.')}
    # Fused scores lie between the streams', so the lower threshold hides nothing that both show.
    thresholds = [about.metainfo.get('threshold') for about in (rgb_about, flow_about)]
    metainfo = {**rgb_about.metainfo, 'threshold': min(filter(None, thresholds), default=None)}
    write_checkpoint(weights, Description(model, pipeline, metainfo), out)
