"""The paper's whole RADNet."""

_base_ = '../_base_/ablation_r18.py'
