"""DINOv2 corrects each actor's boxes, and X-CLIP names the action. Both stay frozen."""

accurate_stage = dict(
    type='TubeRecognizer',
    model=dict(
        type='Recognizer3D',
        backbone=dict(type='radnet_mm.XCLIPBackbone'),
        data_preprocessor=dict(
            type='ActionDataPreprocessor',
            mean=[123.675, 116.28, 103.53],
            std=[58.395, 57.12, 57.375],
            format_shape='NCTHW',
        ),
    ),
    pretrained='hf://microsoft/xclip-base-patch32',
    pipeline=[
        dict(type='UniformSample', clip_len=8, test_mode=True),
        dict(type='Resize', scale=(224, 224), keep_ratio=False),
        dict(type='FormatShape', input_format='NCTHW'),
        dict(type='PackActionInputs'),
    ],
    shaken=0.5,
    refiner=dict(
        type='BoxRefiner',
        backbone=dict(type='DINOv2Backbone', depth=9),
        pretrained='hf://facebook/dinov2-small',
        shaken=0.5,
    ),
)
