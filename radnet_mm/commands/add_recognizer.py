"""Give a trained detector a video recogniser, which relabels its tubes."""

import argparse
from pathlib import Path

from radnet_mm.commands._checkpoints import add_checkpoint_arguments, import_user_modules
from radnet_mm.commands._runs import importing_stack, parse_options
from radnet_mm.files import check_outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', help='gives the training data, and model.recognizer')
    add_checkpoint_arguments(parser)
    parser.add_argument('--out', type=Path, required=True, help='the checkpoint to write')
    parser.add_argument(
        '--recognizer',
        nargs=2,
        metavar=('CONFIG', 'CHECKPOINT'),
        help="any MMAction2 recogniser, in place of the config's",
    )
    parser.add_argument(
        '--classes',
        type=Path,
        metavar='FILE',
        help='its class names, one a line: use its own head instead of fitting one to the data',
    )
    parser.add_argument('--device', help='default: a GPU, if there is one')


def run(args: argparse.Namespace) -> None:
    inputs = [args.config, args.checkpoint, *(args.recognizer or ())]
    check_outputs([args.out], [*map(Path, inputs), args.classes])
    with importing_stack():
        from radnet_mm.apis.add_recognizer import add_recognizer
        from radnet_mm.engine import config
        from radnet_mm.formats.class_names import read_class_names
        from radnet_mm.hardware import checked_device

        import_user_modules(args.imports)
    cfg = config.load_config(args.config)
    if args.recognizer:
        theirs, weights = args.recognizer
        model, pipeline = config.recognizer_parts(
            config.resolve_references(config.load_config(theirs))
        )
        stage = cfg.setdefault('model', {}).get('recognizer') or {}
        stage.pop('fit_clip_len', None)  # It was chosen for the config's own recogniser.
        cfg.model['recognizer'] = dict(stage, model=model, pipeline=pipeline, pretrained=weights)
    config.merge_options(cfg, parse_options(args.cfg_options))
    classes = list(read_class_names(args.classes, 0).values()) if args.classes else None
    add_recognizer(args.checkpoint, cfg, args.out, checked_device(args.device), classes)
    print(f'Wrote {args.out}')
