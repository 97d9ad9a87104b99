"""Loading, completing and writing configs."""

from radnet_mm.engine.config.completing import (
    annotated_classes,
    check_validation,
    drop_stage,
    lacks_classes,
    prepare_run,
    set_classes,
    work_dir_of,
)
from radnet_mm.engine.config.loading import (
    load_config,
    merge_options,
    reporting_mistakes,
)
from radnet_mm.engine.config.parts import (
    dataset_configs,
    inference_pipeline,
    nested_dicts,
    recognizer_parts,
)
from radnet_mm.engine.config.references import resolve_references
from radnet_mm.engine.config.writing import QuickConfig

__all__ = [
    'QuickConfig',
    'annotated_classes',
    'check_validation',
    'dataset_configs',
    'drop_stage',
    'inference_pipeline',
    'lacks_classes',
    'load_config',
    'merge_options',
    'nested_dicts',
    'prepare_run',
    'recognizer_parts',
    'reporting_mistakes',
    'resolve_references',
    'set_classes',
    'work_dir_of',
]
