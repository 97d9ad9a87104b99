"""The `radnet_mm` scope: children of MMEngine's registries, which load their modules on first use.

Importing this module also applies the repairs in `radnet_mm.upstream`, so it must come before
`mmdet.models` and `mmaction.models`.
"""

from mmengine import registry as root
from mmengine.registry import Registry
from mmengine.runner import CheckpointLoader

from radnet_mm import upstream, weights

SCOPE = 'radnet_mm'

upstream.repair_imports()
upstream.allow_mmengine_checkpoints()
upstream.repair_color_jitter()
CheckpointLoader.register_scheme(weights.HUB_PREFIX, weights.read_checkpoint)


def _child(parent: Registry, *modules: str) -> Registry:
    locations = [f'{SCOPE}.{module}' for module in modules]
    return Registry(parent.name, parent=parent, scope=SCOPE, locations=locations)


RUNNERS = _child(root.RUNNERS, 'engine')
RUNNER_CONSTRUCTORS = _child(root.RUNNER_CONSTRUCTORS)
LOOPS = _child(root.LOOPS, 'engine')
HOOKS = _child(root.HOOKS, 'engine')
LOG_PROCESSORS = _child(root.LOG_PROCESSORS)

DATASETS = _child(root.DATASETS, 'datasets', 'datasets.proposal_dataset')
DATA_SAMPLERS = _child(root.DATA_SAMPLERS)
TRANSFORMS = _child(
    root.TRANSFORMS,
    'datasets.transforms',
    'datasets.transforms.rows',
    'datasets.transforms.person_boxes',
)
FUNCTIONS = _child(root.FUNCTIONS, 'models')

MODELS = _child(root.MODELS, 'models', 'models.localizers', 'models.detectors.linked_fast_rcnn')
MODEL_WRAPPERS = _child(root.MODEL_WRAPPERS)
WEIGHT_INITIALIZERS = _child(root.WEIGHT_INITIALIZERS)
TASK_UTILS = _child(root.TASK_UTILS, 'models', 'models.task_modules.tube_linker')

OPTIMIZERS = _child(root.OPTIMIZERS)
OPTIM_WRAPPERS = _child(root.OPTIM_WRAPPERS, 'engine')
OPTIM_WRAPPER_CONSTRUCTORS = _child(root.OPTIM_WRAPPER_CONSTRUCTORS)
PARAM_SCHEDULERS = _child(root.PARAM_SCHEDULERS)

METRICS = _child(root.METRICS, 'evaluation.metrics', 'evaluation.metrics.proposal_metric')
EVALUATOR = _child(root.EVALUATOR)

VISUALIZERS = _child(root.VISUALIZERS)
VISBACKENDS = _child(root.VISBACKENDS)
INFERENCERS = _child(root.INFERENCERS, 'apis')
