"""DINOv2 corrects each actor's boxes, and X-CLIP names the action. Both stay frozen."""

_base_ = 'xclip_recognizer.py'

accurate_stage = dict(
    type='TubeRecognizer',
    model=_base_.pop('xclip_recognizer'),
    pretrained='hf://microsoft/xclip-base-patch32',
    pipeline=[
        dict(type='UniformSample', clip_len=8, test_mode=True),
        dict(type='Resize', scale=(224, 224), keep_ratio=False),
        dict(type='FormatShape', input_format='NCTHW'),
        dict(type='PackActionInputs'),
    ],
    fit_clip_len=3,
    shaken=0.5,
    refiner=dict(
        type='BoxRefiner',
        backbone=dict(type='DINOv2Backbone', depth=9),
        pretrained='hf://facebook/dinov2-small',
        max_examples=5000,
        steps=2500,
        shaken=0.75,
    ),
)
