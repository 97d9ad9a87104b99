"""A frozen ImageNet ResNet-34 looks at four frames of each actor."""

fast_stage = dict(
    type='TubeRecognizer',
    model=dict(
        type='Recognizer2D',
        backbone=dict(type='mmdet.ResNet', depth=34, out_indices=(3,)),
        data_preprocessor=dict(
            type='ActionDataPreprocessor',
            mean=[123.675, 116.28, 103.53],
            std=[58.395, 57.12, 57.375],
        ),
    ),
    pretrained='hf://timm/resnet34.tv_in1k',
    pipeline=[
        dict(type='UniformSample', clip_len=4, test_mode=True),
        dict(type='Resize', scale=(192, 192), keep_ratio=False),
        dict(type='FormatShape', input_format='NCHW'),
        dict(type='PackActionInputs'),
    ],
    weight=0.6,
    shaken=0.5,
)
