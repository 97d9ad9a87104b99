"""Who does what, where and when in video: a plugin for MMAction2 and MMDetection."""

__version__ = '0.1.0'
