"""A stage's pretrained weights are recorded by hash, and not stored."""

import pytest
import safetensors.torch
import torch

from radnet_mm.engine.checkpoint import Description, record_frozen, restore_frozen
from radnet_mm.engine.checkpoint.frozen_parts import bundled
from radnet_mm.errors import InputError


def test_only_what_the_file_holds_too_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_CACHE', str(tmp_path))
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_OFFLINE', True)
    repository, revision = tmp_path / 'models--some--one', 'a' * 40
    file = repository / f'snapshots/{revision}/model.safetensors'
    file.parent.mkdir(parents=True)
    (repository / 'refs').mkdir()
    (repository / 'refs/main').write_text(revision)
    published = {'layer.weight': torch.rand(3), 'layer.bias': torch.rand(3)}
    safetensors.torch.save_file(published, file)
    whole = {
        'stages.refiner.backbone.layer.weight': published['layer.weight'],
        'stages.refiner.backbone.layer.bias': published['layer.bias'] + 1,
        'backbone.layer.weight': published['layer.weight'],
    }

    def saved():
        checkpoint = dict(state_dict=dict(whole))
        model = dict(stages=dict(refiner=dict(pretrained='hf://some/one')))
        record_frozen(checkpoint['state_dict'], Description({}, [], {}), model).write_into(
            checkpoint
        )
        return checkpoint

    checkpoint, later = saved(), saved()
    assert list(checkpoint['state_dict']) == list(whole)[1:]
    assert Description.read_from(checkpoint, '').frozen[0]['revision'] == revision
    weights, description = bundled(checkpoint, 'model.pth')
    torch.testing.assert_close(weights, whole)
    assert not (description.frozen or description.omitted)

    safetensors.torch.save_file({'layer.weight': torch.zeros(3)}, file)
    with pytest.raises(InputError, match='is not the file'):
        restore_frozen(later, 'model.pth')
