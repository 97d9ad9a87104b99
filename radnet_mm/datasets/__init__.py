"""Data sets for MMEngine's runner."""

import radnet_mm.registry  # noqa: F401  Repairs the import of MMAction2.
from radnet_mm.datasets.proposal_dataset import ProposalDataset
from radnet_mm.datasets.tube_dataset import TubeDataset

__all__ = ['ProposalDataset', 'TubeDataset']
