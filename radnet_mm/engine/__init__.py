"""Training and testing. Names load on first use, so `config` and `checkpoint` need no runner."""

from radnet_mm.lazy import lazy_names

_MODULES = {
    'AutocastOptimWrapper': 'optim_wrapper',
    'DeferredInfoHook': 'hooks',
    'ResumableTrainLoop': 'loops',
    'TimelineHook': 'hooks',
    'VideoRunner': 'runner',
    'test': 'runs',
    'train': 'runs',
}

__all__ = list(_MODULES)
__getattr__ = lazy_names(__name__, _MODULES)
