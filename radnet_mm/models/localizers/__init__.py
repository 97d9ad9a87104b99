"""Temporal proposals for long videos."""

from radnet_mm.models.localizers.boundary_pair_head import BoundaryPairHead
from radnet_mm.models.localizers.daps import DAPs
from radnet_mm.models.localizers.daps_head import DAPsHead
from radnet_mm.models.localizers.sequence_encoders import DilatedConvEncoder, LSTMEncoder

__all__ = [
    'BoundaryPairHead',
    'DAPs',
    'DAPsHead',
    'DilatedConvEncoder',
    'LSTMEncoder',
]
