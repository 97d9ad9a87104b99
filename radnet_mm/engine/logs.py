"""Logs that MMAction2's tools can read."""

from typing import Any

from mmengine.visualization import LocalVisBackend

from radnet_mm.registry import VISBACKENDS


@VISBACKENDS.register_module()
class JsonLogBackend(LocalVisBackend):
    """Gives each line about training the `epoch` and `mode` that `analyze_logs` looks for."""

    def add_scalars(self, scalar_dict: dict, *args: Any, **kwargs: Any) -> None:
        extra = dict(epoch=1, mode='train') if 'iter' in scalar_dict else {}
        super().add_scalars({**extra, **scalar_dict}, *args, **kwargs)
