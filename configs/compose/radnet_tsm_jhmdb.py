"""RADNet on MMAction2's TSM, whose 2D convolutions exchange channels between frames."""

_base_ = '../compact/radnet_r18_jhmdb.py'

model = dict(
    clip_len=4,
    frame_interval=2,
    backbone=dict(
        _delete_=True,
        type='mmaction.ResNetTSM',
        depth=18,
        num_segments=4,  # RADNet keeps this at its clip_len.
        out_indices=_base_.model.backbone.out_indices,
        norm_eval=True,
        pretrained='hf://timm/resnet18.tv_in1k',
    ),
)
