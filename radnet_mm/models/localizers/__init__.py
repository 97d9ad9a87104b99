"""Temporal proposals for long videos."""

from radnet_mm.models.localizers.boundary_pair_head import BoundaryPairHead
from radnet_mm.models.localizers.daps import DAPs
from radnet_mm.models.localizers.daps_head import DAPsHead
from radnet_mm.models.localizers.sequence_encoders import (
    BorderConvEncoder,
    DilatedConvEncoder,
    LSTMEncoder,
)
from radnet_mm.models.localizers.span_head import SpanHead
from radnet_mm.models.localizers.span_proposer import SpanProposer

__all__ = [
    'BorderConvEncoder',
    'BoundaryPairHead',
    'DAPs',
    'DAPsHead',
    'DilatedConvEncoder',
    'LSTMEncoder',
    'SpanHead',
    'SpanProposer',
]
