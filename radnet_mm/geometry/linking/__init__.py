"""From boxes to tubes and actors."""

from radnet_mm.geometry.linking.tubelets import LinkSettings, OnlineLinker

__all__ = ['LinkSettings', 'OnlineLinker']
