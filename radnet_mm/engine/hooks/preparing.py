"""What happens to a model between loading its weights and its first step."""

from typing import Any

from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner

from radnet_mm.engine.batches import leaf_datasets
from radnet_mm.engine.checkpoint import Description, load_model, pin_networks, restore_frozen
from radnet_mm.errors import InputError
from radnet_mm.registry import HOOKS


def bare_model(runner: Runner) -> Any:
    """The model, from inside any distributed wrapper."""
    return runner.model.module if is_model_wrapper(runner.model) else runner.model


@HOOKS.register_module()
class PrepareModelHook(Hook):
    """Shows the training data to a model's `prepare_training`, to check them and fit to them.

    It also gives a checkpoint that is being loaded the frozen networks which it left out.
    """

    priority = 'HIGH'

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        source = runner.cfg.get('load_from') or 'The checkpoint'
        restore_frozen(checkpoint, source)
        if description := Description.read_from(checkpoint, source):
            pin_networks(bare_model(runner), description, source)

    def before_train(self, runner: Runner) -> None:
        model, dataset = bare_model(runner), runner.train_dataloader.dataset
        if not hasattr(model, 'prepare_training'):
            return
        classes = dataset.metainfo.get('classes')
        if classes and getattr(model, 'num_classes', len(classes)) != len(classes):
            raise InputError(
                f'The model has {model.num_classes} classes, and its training data {len(classes)}. '
                'Leave num_classes=None, and name the annotations in the options of load_config.'
            )
        model.prepare_training(list(leaf_datasets(dataset)))


@HOOKS.register_module()
class FrozenBackboneHook(Hook):
    """Gives the model the backbone of a checkpoint, and keeps its weights and statistics fixed."""

    priority = 'VERY_HIGH'

    def __init__(self, checkpoint: str) -> None:
        self.checkpoint = checkpoint

    def before_train(self, runner: Runner) -> None:
        trained = load_model(self.checkpoint)[0]
        try:
            backbone = bare_model(runner).backbone
            backbone.load_state_dict(trained.get_submodule('backbone').state_dict())
        except (AttributeError, RuntimeError) as error:
            raise InputError(f"{self.checkpoint} does not hold the config's backbone") from error

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        backbone = bare_model(runner).backbone
        if backbone.training:  # As at the start, and after each validation.
            backbone.eval()
            backbone.requires_grad_(False)
