"""Who does what, where and when in video: a plugin for MMAction2 and MMDetection."""

from radnet_mm import upstream
from radnet_mm.lazy import lazy_names

upstream.repair_imports()  # Before any MM package is imported. It imports none itself.

_MODULES = {
    'InputError': 'errors',
    'ProposalInferencer': 'apis',
    'RADNetInferencer': 'apis',
    'config_path': 'shipped',
    'load_config': 'engine.whole_config',
    'load_model': 'engine.checkpoint',
    'read_tubes': 'formats',
}

__all__ = list(_MODULES)
__getattr__ = lazy_names(__name__, _MODULES)
__version__ = '0.2.0'
