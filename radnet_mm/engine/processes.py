"""Several processes on CPUs, which MMEngine's launchers do not support."""

import os
import subprocess
from datetime import timedelta

import torch
import torch.distributed

from radnet_mm.errors import InputError
from radnet_mm.process import usable_cores

_DEFAULT_PORT = '29500'
_RANK_VARIABLES = {
    'pytorch': ('RANK', 'WORLD_SIZE'),
    'slurm': ('SLURM_PROCID', 'SLURM_NTASKS'),
    'mpi': ('OMPI_COMM_WORLD_RANK', 'OMPI_COMM_WORLD_SIZE'),
}


def launched_rank(launcher: str) -> tuple[int, int]:
    """This process's rank and the number of processes, as the launcher set them."""
    try:
        rank, count = (int(os.environ[name]) for name in _RANK_VARIABLES[launcher])
    except KeyError as error:
        raise InputError(
            f'--launcher {launcher} needs the variable {error}. Start the job with mim, '
            'dist_train.sh, dist_test.sh or srun.'
        ) from None
    return rank, count


def join_cpu_processes(launcher: str, dist_cfg: dict) -> None:
    """Start a gloo process group, and take this process's share of the cores.

    Args:
        dist_cfg: May give the `port`, and the `timeout` in seconds.
    """
    rank, count = launched_rank(launcher)
    if launcher == 'slurm' and 'MASTER_ADDR' not in os.environ:
        command = ['scontrol', 'show', 'hostname', os.environ['SLURM_NODELIST']]
        os.environ['MASTER_ADDR'] = subprocess.check_output(command, text=True).split()[0]
    os.environ.setdefault('MASTER_PORT', str(dist_cfg.get('port') or _DEFAULT_PORT))
    limit: dict = (
        dict(timeout=timedelta(seconds=dist_cfg['timeout'])) if dist_cfg.get('timeout') else {}
    )
    torch.distributed.init_process_group('gloo', rank=rank, world_size=count, **limit)
    # torchrun leaves each process one thread, however many cores there are.
    if launcher == 'pytorch' and os.environ.get('OMP_NUM_THREADS') == '1':
        neighbours = int(os.environ.get('LOCAL_WORLD_SIZE', count))
        torch.set_num_threads(max(1, usable_cores() // neighbours))
