"""Who does what, where and when in video: a plugin for MMAction2 and MMDetection."""

from radnet_mm.shipped import config_path

__all__ = ['config_path']
__version__ = '0.1.0'
