"""MMEngine metrics over the functions in `radnet_mm.evaluation.functional`."""

from radnet_mm.evaluation.metrics.tube_metric import TubeMetric

__all__ = ['TubeMetric']
