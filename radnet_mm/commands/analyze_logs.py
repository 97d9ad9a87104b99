"""Print the time a step of training runs, and plot their losses or scores."""

import argparse
from pathlib import Path
from statistics import median


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('logs', nargs='+', help='work folders, or their vis_data/scalars.json')
    parser.add_argument('--keys', nargs='+', default=['loss'], help='what to plot (default: loss)')
    parser.add_argument('--out', type=Path, metavar='IMAGE', help='where to plot it')


def run(args: argparse.Namespace) -> None:
    from radnet_mm.visualization.curves import plot_curves, read_curves
    from radnet_mm.visualization.figures import save_figure

    runs = {log: read_curves(log) for log in args.logs}
    for log, curves in runs.items():
        times = {
            key: median(curves[key].values()) for key in ('time', 'data_time') if key in curves
        }
        print(f'{log}:', ', '.join(f'{key} {value:.3f} s a step' for key, value in times.items()))
    if args.out:
        save_figure(plot_curves(runs, args.keys), args.out)
