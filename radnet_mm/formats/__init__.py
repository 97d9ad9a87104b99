"""Annotation and result files. Every reader gives the same structures."""

from radnet_mm.formats.readers import read_tubes
from radnet_mm.formats.tube_file import write_tube_file

__all__ = ['read_tubes', 'write_tube_file']
