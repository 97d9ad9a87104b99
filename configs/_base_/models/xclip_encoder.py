"""For extracting features: X-CLIP, trained on Kinetics-400, on 8 of every 16 frames."""

feature_encoder = dict(
    recognizer=dict(
        type='Recognizer3D',
        backbone=dict(type='radnet_mm.XCLIPBackbone'),
        data_preprocessor=dict(
            type='ActionDataPreprocessor',
            mean=[123.675, 116.28, 103.53],
            std=[58.395, 57.12, 57.375],
            format_shape='NCTHW',
        ),
    ),
    weights='hf://microsoft/xclip-base-patch32',
    clips=dict(
        clip_len=8,
        frame_interval=2,
        stride=8,
        fps=25,
        transforms=[dict(type='mmaction.Resize', scale=(224, 224), keep_ratio=False)],
    ),
)
