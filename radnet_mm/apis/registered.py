"""The inferencers, as MMEngine's registry finds them."""

from mmengine.infer import BaseInferencer

from radnet_mm.apis import ProposalInferencer, RADNetInferencer  # noqa: F401
from radnet_mm.registry import INFERENCERS

# It cannot inherit from that class, which needs PyTorch.
BaseInferencer.register(RADNetInferencer)
INFERENCERS.register_module(module=RADNetInferencer)
