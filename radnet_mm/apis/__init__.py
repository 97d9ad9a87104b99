"""Trained models for use from Python."""

from radnet_mm.apis.proposal_inferencer import ProposalInferencer
from radnet_mm.apis.tube_inferencer import RADNetInferencer

__all__ = ['ProposalInferencer', 'RADNetInferencer']
