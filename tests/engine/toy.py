"""A linear model on numbered samples, for watching what the runner does."""

from pathlib import Path

import numpy as np
import torch
from mmengine.evaluator import BaseMetric
from mmengine.model import BaseModel
from torch import nn

from radnet_mm.errors import InputError
from radnet_mm.registry import DATASETS, METRICS, MODELS


@DATASETS.register_module()
class ToyDataset:
    """Each sample is noisy, and each load is noted in the file `journal`."""

    def __init__(self, pipeline, journal=None, fault=None, classes='abc', lazy_init=False):
        self.journal, self.fault = journal, fault
        self.metainfo = {'classes': tuple(classes), 'fps': np.float64(25)}

    def __len__(self):
        return 7

    def __getitem__(self, index):
        if self.fault:
            raise InputError(self.fault)
        noise = np.random.rand()
        if self.journal:
            with Path(self.journal).open('a') as file:
                file.write(f'{index} {noise}\n')
        return {'inputs': torch.tensor([index / 7, noise]), 'data_samples': index % 3}


@MODELS.register_module()
class ToyModel(BaseModel):
    def __init__(self, num_classes, size=(2, 8), dropout=0.0):
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.layers = nn.Sequential(nn.Linear(*size), nn.Linear(size[1], num_classes))

    def forward(self, inputs, data_samples, mode):
        logits = self.layers(self.dropout(torch.stack(inputs)))
        labels = torch.tensor(data_samples, device=logits.device)
        losses = nn.functional.cross_entropy(logits, labels, reduction='none')
        if mode == 'loss':
            return {'loss_class': losses.mean(), 'bits': torch.tensor(8.0 * logits.element_size())}
        return [{'error': float(each)} for each in losses]


@METRICS.register_module()
class ToyMetric(BaseMetric):
    default_prefix = 'toy'

    def process(self, data_batch, data_samples):
        self.results.extend(sample['error'] for sample in data_samples)

    def compute_metrics(self, results):
        return {'error': np.mean(results)}
