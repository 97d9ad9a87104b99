"""The parts of detection that have no weights."""

from radnet_mm.models.task_modules.actor_linker import ActorLinker
from radnet_mm.models.task_modules.camera import CameraEstimator
from radnet_mm.models.task_modules.tube_linker import TubeLinker
from radnet_mm.models.task_modules.tubelet_assigner import TubeletAssigner
from radnet_mm.models.task_modules.tubelet_coder import TubeletCoder

__all__ = ['ActorLinker', 'CameraEstimator', 'TubeLinker', 'TubeletAssigner', 'TubeletCoder']
