"""Trained models for use from Python. Names load on first use, as exports need no PyTorch."""

from typing import TYPE_CHECKING

from radnet_mm.lazy import lazy_names

if TYPE_CHECKING:
    from radnet_mm.apis.proposal_inferencer import ProposalInferencer
    from radnet_mm.apis.tube_inferencer import RADNetInferencer

__all__ = ['ProposalInferencer', 'RADNetInferencer']
__getattr__ = lazy_names(
    __name__, {'ProposalInferencer': 'proposal_inferencer', 'RADNetInferencer': 'tube_inferencer'}
)
