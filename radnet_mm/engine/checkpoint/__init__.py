"""Checkpoints that describe themselves in data, so that one file is enough for inference."""

from radnet_mm.engine.checkpoint.description import (
    FORMAT_VERSION,
    Description,
    as_plain_data,
    read_description,
    without_pretrained,
    write_checkpoint,
)
from radnet_mm.engine.checkpoint.fine_tuning import load_what_fits
from radnet_mm.engine.checkpoint.loading import load_for_inference, load_model
from radnet_mm.engine.checkpoint.trained_config import config_as_trained
from radnet_mm.engine.checkpoint.trust import require_registered

__all__ = [
    'FORMAT_VERSION',
    'Description',
    'as_plain_data',
    'config_as_trained',
    'load_for_inference',
    'load_model',
    'load_what_fits',
    'read_description',
    'require_registered',
    'without_pretrained',
    'write_checkpoint',
]
