"""Trained models for use from Python."""

from radnet_mm.apis.tube_inferencer import RADNetInferencer

__all__ = ['RADNetInferencer']
