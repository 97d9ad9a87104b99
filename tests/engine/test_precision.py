"""Each kind of model trains in bfloat16, whatever the hardware."""

import shutil
from pathlib import Path

import pytest

from radnet_mm.commands._runs import parse_options
from radnet_mm.engine import runs
from tests.release import models


@pytest.mark.parametrize(
    'recipe', [models.TWO_STREAM, models.FAST, models.PAIRS], ids=['two_stream', 'fast', 'pairs']
)
def test_bfloat16_gives_finite_weights(recipe, own_process_settings):
    shutil.copytree(Path(models.__file__).with_name('stored'), '.', dirs_exist_ok=True)
    config, _, *pairs = recipe.arguments('train_cfg.max_iters=2')
    model = runs.train(config, parse_options(pairs), amp=True, validate=False)
    assert all(each.isfinite().all() for each in model.parameters())
