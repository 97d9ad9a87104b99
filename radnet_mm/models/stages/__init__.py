"""A second look at each actor: better boxes, and the name of the action."""

from radnet_mm.models.stages.box_refiner import BoxRefiner
from radnet_mm.models.stages.fitted_classifier import FittedClassifier
from radnet_mm.models.stages.stage import Stage, Stages
from radnet_mm.models.stages.text_classifier import TextClassifier
from radnet_mm.models.stages.tube_recognizer import TubeRecognizer

__all__ = ['BoxRefiner', 'FittedClassifier', 'Stage', 'Stages', 'TextClassifier', 'TubeRecognizer']
