"""A second look at each actor: better boxes, and the name of the action."""

from radnet_mm.models.stages.box_refiner import BoxRefiner
from radnet_mm.models.stages.stage import Stage, Stages
from radnet_mm.models.stages.tube_recognizer import TubeRecognizer

__all__ = ['BoxRefiner', 'Stage', 'Stages', 'TubeRecognizer']
