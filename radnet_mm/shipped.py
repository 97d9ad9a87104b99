"""The configs that come with the package, and the variants that several of them build."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from radnet_mm.errors import InputError


def shipped_configs() -> Path:
    """The folder of this package's configs, whether it is installed or a checkout."""
    package = Path(__file__).resolve().parent
    installed = package / '.mim' / 'configs'
    return installed.resolve() if installed.is_dir() else package.parent / 'configs'


def whole_configs() -> dict[str, Path]:
    """Each shipped config that is not a `_base_` part, by file name."""
    files = sorted(shipped_configs().rglob('*.py'))
    parts = shipped_configs() / '_base_'
    return {file.name: file for file in files if not file.is_relative_to(parts)}


def model_names(pattern: str = '.*') -> list[str]:
    """The names that `mim search` lists, as far as they begin with this regular expression."""
    return [path.stem for path in whole_configs().values() if re.match(pattern, path.stem)]


def config_path(name: str | Path) -> str:
    """The path of the shipped config with this file name.

    MMEngine's `package::file` works only for OpenMMLab's own packages, so inherit like this:

        _base_ = __import__('radnet_mm').config_path('radnet_r18_jhmdb.py')
    """
    whole = whole_configs()
    found = whole.get(Path(name).name) or shipped_configs() / name
    if not found.is_file():
        raise InputError(f'{name}: no such config. The shipped ones: {", ".join(whole)}')
    return str(found)


def leave_classes_open(model: dict[str, Any]) -> None:
    """Set `num_classes=None` in a tube detector's heads, for the annotations to fill in.

    A shipped config states its benchmark's number, so that stock MMEngine can build the model.
    """
    heads = [part.get('head') for part in (model, model.get('rgb', {}), model.get('flow', {}))]
    heads.append(model.get('roi_head', {}).get('bbox_head'))
    for head in heads if 'linker' in model else ():
        if head and 'num_classes' in head and not head.get('background_class'):
            head['num_classes'] = None


def two_streams(flow: Mapping[str, Any], **rgb_backbone: Any) -> dict[str, Any]:
    """The `model` that joins a flow RADNet with its RGB twin, whose backbone differs as given."""
    backbone = dict(flow['backbone'], in_channels=3, **rgb_backbone)
    shared = ('camera', 'clip_len', 'frame_interval', 'input_size', 'linker', 'test_cfg')
    return dict(
        _delete_=True,
        type='TwoStreamRADNet',
        rgb=dict(flow, data_preprocessor=None, backbone=backbone),
        flow=dict(flow),
        flow_weight=0.5,
        **{key: flow[key] for key in shared},
    )


def ablated(
    model: Mapping[str, Any], align: bool = False, refine: bool = False, fusion: str | None = None
) -> dict[str, Any]:
    """The change to a RADNet's `model` that leaves ACT's baseline, and the layers named."""
    changes: dict[str, dict] = dict(
        OffsetPyramidNeck=dict(refine=refine), GlobalFusionNeck=dict(mode=fusion)
    )
    kept = dict(OffsetPyramidNeck=align, GlobalFusionNeck=fusion)
    necks = [neck for neck in model['neck'] if kept.get(neck['type'], True)]
    return dict(neck=[{**neck, **changes.get(neck['type'], {})} for neck in necks])
