"""For `extract_features`: an ImageNet ResNet-18 on one frame in four."""

feature_encoder = dict(
    recognizer=dict(
        type='Recognizer2D',
        backbone=dict(type='mmdet.ResNet', depth=18, out_indices=(3,), norm_eval=True),
        data_preprocessor=dict(
            type='ActionDataPreprocessor',
            mean=[123.675, 116.28, 103.53],
            std=[58.395, 57.12, 57.375],
        ),
    ),
    weights='hf://timm/resnet18.tv_in1k',
    clips=dict(
        clip_len=1,
        frame_interval=1,
        stride=4,
        fps=25,
        transforms=[dict(type='mmaction.Resize', scale=(224, 224), keep_ratio=False)],
    ),
)
