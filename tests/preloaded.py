"""What the processes of `running.py` inherit, so that each need not do it again."""

import gc
from importlib import import_module

from radnet_mm import upstream

MODULES = (
    *('radnet_mm.registry', 'radnet_mm.engine.runs', 'radnet_mm.datasets'),
    *('radnet_mm.apis.registered', 'radnet_mm.apis.tube_models', 'radnet_mm.visualization.tubes'),
    *('matplotlib.pyplot', 'sklearn.linear_model', 'torchvision'),
    *('mmdet.models', 'mmaction.models', 'mmaction.datasets', 'torch._dynamo', 'pytest'),
    'tests.pretrained',
)

gc.disable()
upstream.repair_imports()
for name in MODULES:
    import_module(name)
# The collector would touch every object, and so copy every page, in each child.
gc.freeze()
gc.enable()
