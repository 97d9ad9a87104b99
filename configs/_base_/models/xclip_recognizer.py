"""X-CLIP's video tower, as a recogniser of MMAction2."""

xclip_recognizer = dict(
    type='Recognizer3D',
    backbone=dict(type='radnet_mm.XCLIPBackbone'),
    data_preprocessor=dict(
        type='ActionDataPreprocessor',
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        format_shape='NCTHW',
    ),
)
