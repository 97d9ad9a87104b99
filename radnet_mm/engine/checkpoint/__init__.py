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
from radnet_mm.engine.checkpoint.frozen_parts import pin_networks, record_frozen, restore_frozen
from radnet_mm.engine.checkpoint.loading import load_for_inference, load_model, untrained_model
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
    'pin_networks',
    'read_description',
    'record_frozen',
    'require_registered',
    'restore_frozen',
    'untrained_model',
    'without_pretrained',
    'write_checkpoint',
]
