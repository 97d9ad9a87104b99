"""Finding people with no training: by a pretrained detector, or from the user's boxes."""

from radnet_mm.models.people.image_detectors import MMDetDetector, TransformersDetector
from radnet_mm.models.people.person_finder import PersonFinder

__all__ = ['MMDetDetector', 'PersonFinder', 'TransformersDetector']
