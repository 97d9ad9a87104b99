"""From boxes to tubes and actors."""

from radnet_mm.geometry.linking.actors import ActorLinkSettings, track_actors
from radnet_mm.geometry.linking.tubelets import LinkSettings, OnlineLinker

__all__ = ['ActorLinkSettings', 'LinkSettings', 'OnlineLinker', 'track_actors']
