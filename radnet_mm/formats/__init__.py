"""Annotation and result files. Every reader gives the same structures."""

from radnet_mm.formats.readers import read_tubes
from radnet_mm.formats.tube_file import read_tube_file, write_tube_file

__all__ = ['read_tube_file', 'read_tubes', 'write_tube_file']
