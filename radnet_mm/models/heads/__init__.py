"""Heads turn a pyramid of maps into predictions and losses."""

from radnet_mm.models.heads.tubelet_ssd_head import TubeletSSDHead

__all__ = ['TubeletSSDHead']
