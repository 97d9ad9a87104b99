"""MMEngine metrics over the functions in `radnet_mm.evaluation.functional`."""

from radnet_mm.evaluation.metrics.proposal_metric import ProposalMetric
from radnet_mm.evaluation.metrics.tube_metric import TubeMetric

__all__ = ['ProposalMetric', 'TubeMetric']
