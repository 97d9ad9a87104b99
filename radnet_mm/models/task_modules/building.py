"""Building a part that may want to be told what reaches it."""

import inspect
from typing import Any

from torch import nn

from radnet_mm.registry import MODELS


def build_with_known(config: dict, known: dict[str, Any]) -> nn.Module:
    """Build a module, giving it those of the `known` arguments that its constructor names."""
    kind = MODELS.get(config['type']) if isinstance(config['type'], str) else config['type']
    wanted = inspect.signature(kind).parameters if kind else ()
    return MODELS.build(config, default_args={key: known[key] for key in known if key in wanted})
