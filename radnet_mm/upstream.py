"""Repairs that let the MM stack run on today's PyTorch. Nothing else patches anything.

Each applies only when its fault is present, so a compiled mmcv or an MMAction2 checkout is left
alone.
"""

from __future__ import annotations

import pkgutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from torch import Tensor

_HISTORY_STATISTICS = ('current', 'max', 'mean', 'min')
_NAMES_THAT_MULTIMODAL_MODELS_IMPORT = (
    'apply_chunking_to_forward',
    'find_pruneable_heads_and_indices',
    'prune_linear_layer',
)
# What each of these modules imports for a feature that few use. Together that takes seconds.
_DEFERRED_IMPORTS = {
    'mmaction.datasets.transforms.pose_transforms': ['scipy.stats'],
    'mmdet.datasets.transforms.text_transformers': ['transformers'],
    'mmdet.evaluation.metrics.crowdhuman_metric': ['scipy.sparse', 'scipy.sparse.csgraph'],
    'mmdet.models.dense_heads.atss_vlfusion_head': ['transformers'],
    'mmdet.models.dense_heads.paa_head': ['sklearn', 'sklearn.mixture'],
    'mmdet.models.language_models.bert': ['transformers'],
    'mmdet.models.task_modules.assigners.hungarian_assigner': ['scipy.optimize'],
    'mmdet.models.task_modules.assigners.topk_hungarian_assigner': ['scipy.optimize'],
    'mmdet.models.task_modules.tracking.aflink': ['scipy.optimize'],
    'mmdet.models.task_modules.tracking.interpolation': [
        'sklearn.gaussian_process',
        'sklearn.gaussian_process.kernels',
    ],
    'mmdet.models.utils.vlfuse_helper': ['transformers'],
    'mmdet.utils.mot_error_visualize': [
        'seaborn',
        'matplotlib',
        'matplotlib.patches',
        'matplotlib.pyplot',
    ],
    'mmengine.optim.optimizer.builder': ['transformers'],
}


def repair_imports() -> None:
    """Make the MM packages importable, and have each repaired as it is imported.

    It imports none of them itself.
    """
    if _RepairingImporter in sys.meta_path:
        return
    sys.meta_path.insert(0, _RepairingImporter)
    for name in _REPAIRS.keys() & sys.modules.keys():
        _REPAIRS[name](sys.modules[name])
    vars(pkgutil).setdefault('find_loader', _find_loader)
    _stand_in_for_compiled_ops()
    _stand_in_for_drn()


def allow_mmengine_checkpoints() -> None:
    """Let PyTorch's safe loader, the default since 2.6, read what MMEngine's runner saves."""
    import numpy as np
    import torch
    from mmengine.logging import HistoryBuffer

    if torch.__version__ < '2.6':
        return

    def history_statistic(owner: object, name: str) -> Callable:
        if owner is not HistoryBuffer or name not in _HISTORY_STATISTICS:
            raise ValueError(f'a checkpoint may not look up the attribute {name!r}')
        return getattr(HistoryBuffer, name)

    array_builders: list[Any] = [np.empty(0).__reduce__()[0], np.float64(0).__reduce__()[0]]
    allowed: list[Any] = [HistoryBuffer, (history_statistic, 'builtins.getattr')]
    allowed += [np.ndarray, np.dtype, *{type(np.dtype(code)) for code in '?bBhHiIlLqQefd'}]
    # NumPy 2 renamed the builders' module, and a file may come from either version.
    allowed += [
        (builder, f'numpy.{core}.multiarray.{builder.__name__}')
        for builder in array_builders
        for core in ('core', '_core')
    ]
    torch.serialization.add_safe_globals(allowed)


def repair_color_jitter() -> None:
    """MMAction2's `ColorJitter` adds a negative hue to bytes, which NumPy 2 refuses."""
    import cv2
    import numpy as np
    from mmaction.datasets.transforms import ColorJitter

    def adjust_hue(image: np.ndarray, factor: float) -> np.ndarray:
        hsv = cv2.cvtColor(np.clip(image, 0, 255).astype(np.uint8), cv2.COLOR_RGB2HSV)
        hsv[..., 0] = (hsv[..., 0].astype(np.int16) + int(factor * 255)) % 180
        return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB).astype(np.float32)

    try:
        ColorJitter.adjust_hue(np.zeros((1, 1, 3)), -0.1)
    except OverflowError:
        ColorJitter.adjust_hue = staticmethod(adjust_hue)


class _RepairingImporter(SourceFileLoader):
    """Finds and loads the few modules that need a repair."""

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, target: Any = None) -> Any:
        needs_repair = name in _REPAIRS or name in _DEFERRED_IMPORTS
        spec = PathFinder.find_spec(name, path) if needs_repair else None
        if spec and spec.origin:
            spec.loader = cls(name, spec.origin)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        with _deferring(_DEFERRED_IMPORTS.get(self.name, [])):
            super().exec_module(module)
        if self.name in _REPAIRS:
            _REPAIRS[self.name](module)


class _Deferred:
    """Stands for a member of a module, and imports it when it is used."""

    def __init__(self, module: str, name: str) -> None:
        if name.startswith('__'):
            raise AttributeError(name)
        self._module, self.__name__ = module, name

    @property
    def __wrapped__(self) -> Any:
        return getattr(__import__(self._module, fromlist=[self.__name__]), self.__name__)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*args, **kwargs)


@contextmanager
def _deferring(names: list[str]) -> Iterator[None]:
    """Stand in for these modules, unless they are loaded already or not installed."""
    # The package transformers loads its models later, and crashes then beside too old a PyTorch.
    last = (
        {'transformers': 'transformers.modeling_utils'}.get(names[-1], names[-1]) if names else ''
    )
    if not names or last in sys.modules or find_spec(last.partition('.')[0]) is None:
        yield
        return
    real = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    for name in names:
        _add_module(name, __getattr__=partial(_Deferred, name))
    try:
        yield
    finally:
        for name in names:
            del sys.modules[name]
        sys.modules.update(real)


def _find_loader(name: str) -> Any:
    """MMEngine calls this in `pkgutil`, from which Python 3.14 removed it."""
    spec = find_spec(name)
    return spec and spec.loader


def _package_folders(name: str) -> list[str]:
    spec = find_spec(name)
    return list(spec.submodule_search_locations or []) if spec else []


def _add_module(name: str, **members: object) -> None:
    module = ModuleType(name)
    # Without a loader, MMEngine's test for a compiled mmcv still says no.
    module.__spec__ = ModuleSpec(name, loader=None)
    vars(module).update(members)
    sys.modules.setdefault(name, module)


def _stand_in_for_compiled_ops() -> None:
    """mmdet imports `mmcv._ext`, which mmcv-lite lacks; torchvision has the commonest ops."""
    if PathFinder.find_spec('_ext', _package_folders('mmcv')) is None:
        _add_module(
            'mmcv._ext',
            __getattr__=_missing_op,
            nms=_nms,
            roi_align_forward=_roi_align_forward,
            roi_align_backward=_roi_align_backward,
            sigmoid_focal_loss_forward=_focal_loss_forward,
            sigmoid_focal_loss_backward=_focal_loss_backward,
        )


def _stand_in_for_drn() -> None:
    """MMAction2's 1.2.0 wheel imports a `localizers/drn` that it does not ship."""
    folders = _package_folders('mmaction')
    if not any(Path(folder, 'models/localizers/drn/drn.py').exists() for folder in folders):
        refuse = partial(_refuse, "DRN is missing from MMAction2's wheel: install it from source")
        _add_module('mmaction.models.localizers.drn.drn', DRN=refuse)


def _skip_broken_multimodal_models(dependency: ModuleType) -> None:
    """With any transformers present, MMAction2 imports models that need timm and an old one."""
    if dependency.WITH_MULTIMODAL:
        vars(dependency)['WITH_MULTIMODAL'] = _multimodal_models_can_be_imported()


def _multimodal_models_can_be_imported() -> bool:
    from importlib.metadata import version

    # Version 5 has none of those names, and asking it would take seconds.
    if find_spec('timm') is None or int(version('transformers').partition('.')[0]) >= 5:
        return False
    try:
        utilities = import_module('transformers.modeling_utils')
    except Exception:  # Beside too old a PyTorch it fails in many ways.
        return False
    return all(hasattr(utilities, name) for name in _NAMES_THAT_MULTIMODAL_MODELS_IMPORT)


def _give_float32_scores(heads: ModuleType) -> None:
    """MMAction2's heads and metrics hand scores to NumPy, which has no bfloat16."""
    import torch
    from mmengine.utils import apply_to

    def is_bfloat16(value: object) -> bool:
        return isinstance(value, torch.Tensor) and value.dtype == torch.bfloat16

    def call(head: torch.nn.Module, *args: Any, **kwargs: Any) -> Any:
        scores = torch.nn.Module.__call__(head, *args, **kwargs)
        return apply_to(scores, is_bfloat16, torch.Tensor.float)

    heads.BaseHead.__call__ = call


def _name_scopes_quickly(registry: ModuleType) -> None:
    """To learn which package makes a registry, MMEngine resolves the path of every module."""

    def infer_scope() -> str:
        return sys._getframe(2).f_globals.get('__name__', 'mmengine').partition('.')[0]

    registry.Registry.infer_scope = staticmethod(infer_scope)


_REPAIRS = {
    'mmaction.models.heads.base': _give_float32_scores,
    'mmaction.utils.dependency': _skip_broken_multimodal_models,
    'mmengine.registry.registry': _name_scopes_quickly,
}


def _refuse(message: str, *args: object, **kwargs: object) -> NoReturn:
    raise NotImplementedError(message)


def _missing_op(name: str) -> Callable[..., NoReturn]:
    if name.startswith('__'):
        raise AttributeError(name)
    return partial(_refuse, f'the op {name} needs a compiled mmcv, but mmcv-lite is installed')


def _nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
    from torchvision.ops import nms

    return nms(boxes + boxes.new_tensor([0, 0, offset, offset]), scores, iou_threshold)


def _roi_align_forward(
    features: Tensor,
    rois: Tensor,
    output: Tensor,
    *argmax: Tensor,
    aligned_height: int,
    aligned_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    pool_mode: int,
    aligned: bool,
) -> None:
    from torchvision.ops import roi_align

    if pool_mode == 0:
        _missing_op("RoIAlign(pool_mode='max')")()
    size = (aligned_height, aligned_width)
    output.copy_(
        roi_align(features.float(), rois.float(), size, spatial_scale, sampling_ratio, aligned)
    )


def _roi_align_backward(
    grad_output: Tensor,
    rois: Tensor,
    argmax_y: Tensor,
    argmax_x: Tensor,
    grad_features: Tensor,
    **settings: Any,
) -> None:
    def pool(features: Tensor) -> Tensor:
        output = grad_output.new_empty(grad_output.shape)
        _roi_align_forward(features, rois, output, **settings)
        return output

    # Pooling is linear, so its gradient is the same at any input.
    grad_features.copy_(_gradient(pool, grad_features, grad_output))


def _focal_loss(
    logits: Tensor, labels: Tensor, class_weights: Tensor, gamma: float, alpha: float
) -> Tensor:
    """Return the (N, C) loss of (N, C) logits for (N,) labels, of which C is the background."""
    from torch.nn.functional import one_hot
    from torchvision.ops import sigmoid_focal_loss

    targets = one_hot(labels, logits.shape[1] + 1)[:, :-1].to(logits.dtype)
    loss = sigmoid_focal_loss(logits, targets, alpha, gamma)
    return loss * class_weights[labels, None] if class_weights.numel() else loss


def _focal_loss_forward(
    logits: Tensor, labels: Tensor, weights: Tensor, output: Tensor, gamma: float, alpha: float
) -> None:
    output.copy_(_focal_loss(logits, labels, weights, gamma, alpha))


def _focal_loss_backward(
    logits: Tensor, labels: Tensor, weights: Tensor, output: Tensor, gamma: float, alpha: float
) -> None:
    loss = partial(_focal_loss, labels=labels, class_weights=weights, gamma=gamma, alpha=alpha)
    output.copy_(_gradient(loss, logits, logits.new_ones(logits.shape)))


def _gradient(function: Callable[[Tensor], Tensor], at: Tensor, grad_output: Tensor) -> Tensor:
    from torch.autograd.functional import vjp

    return vjp(function, at, grad_output)[1]
