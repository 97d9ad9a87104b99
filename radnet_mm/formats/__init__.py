"""Annotation and result files. Every reader gives the same structures."""

from radnet_mm.formats.labels import read_labels, write_labels
from radnet_mm.formats.readers import read_annotations, read_tubes
from radnet_mm.formats.splits import split_labels
from radnet_mm.formats.tube_file import write_tube_file

__all__ = [
    'read_annotations',
    'read_labels',
    'read_tubes',
    'split_labels',
    'write_labels',
    'write_tube_file',
]
