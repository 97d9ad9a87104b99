"""Run benchmarks and print each figure beside its target."""

import argparse
import json
import multiprocessing
import os
import pkgutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks import measure

HERE = Path(__file__).parent
NAMES = [module.name for module in pkgutil.iter_modules([str(HERE)]) if module.name[0] != '_']


def describe(row: dict) -> str:
    verdict = ''
    if (target := row['target']) is not None:
        at_most = row.get('at_most', False)
        met = row['value'] <= target if at_most else row['value'] >= target
        verdict = (
            f'  [{"at most" if at_most else "at least"} {target:g}: {"met" if met else "MISSED"}]'
        )
    detail = f'\n    {row["detail"]}' if row['detail'] else ''
    return f'  {row["work"]}: {row["value"]:,.2f} {row["unit"]}{verdict}{detail}'


def main() -> None:
    parser = argparse.ArgumentParser(prog='python -m benchmarks', description=__doc__)
    parser.add_argument('names', nargs='*', help=f'default: all of {", ".join(NAMES)}')
    parser.add_argument('--json', type=Path, help='also write the figures here')
    parser.add_argument('--checkpoint', help='a trained radnet_r18_jhmdb.py, for the compact rows')
    parser.add_argument('--recommended', nargs='+', default=[], help='trained JHMDB checkpoints')
    args = parser.parse_args()
    shared = Path(os.environ.get('RADNET_SHARED', HERE.parents[1] / 'shared'))
    if unknown := set(args.names) - set(NAMES):
        parser.error(f'no benchmark {", ".join(unknown)}; there are {", ".join(NAMES)}')
    if not (shared / 'data').is_dir():
        parser.error(f'no real data in {shared}; set RADNET_SHARED')
    if args.checkpoint:
        os.environ['RADNET_CHECKPOINT'] = args.checkpoint
    os.environ['RADNET_RECOMMENDED'] = os.pathsep.join(args.recommended)

    figures = {}
    for name in args.names or NAMES:
        print(name, flush=True)
        # A process each, so that none inherits another's memory, threads or warm caches.
        with ProcessPoolExecutor(1, multiprocessing.get_context('spawn')) as process:
            figures[name] = process.submit(measure, name, shared).result()
        print(
            '\n'.join(map(describe, figures[name])) or '  needs other hardware, or checkpoints',
            flush=True,
        )
        if args.json:
            args.json.write_text(json.dumps(figures, indent=1, default=float) + '\n')


if __name__ == '__main__':
    main()
