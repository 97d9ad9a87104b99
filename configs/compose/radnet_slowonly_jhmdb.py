"""RADNet on MMAction2's SlowOnly, a 3D backbone, inflated from ImageNet weights."""

_base_ = '../compact/radnet_r18_jhmdb.py'

model = dict(
    clip_len=4,
    frame_interval=2,
    backbone=dict(
        _delete_=True,
        type='mmaction.ResNet3dSlowOnly',
        depth=18,
        out_indices=_base_.model.backbone.out_indices,
        frozen_stages=1,
        norm_eval=True,
        pretrained='hf://timm/resnet18.tv_in1k',
    ),
)
