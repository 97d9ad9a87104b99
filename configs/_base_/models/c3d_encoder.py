"""For `extract_features`: C3D's fc7, with MMAction2's Sports-1M weights."""

feature_encoder = dict(
    recognizer=dict(
        type='Recognizer3D',
        backbone=dict(type='C3D'),
        data_preprocessor=dict(
            type='ActionDataPreprocessor', mean=[104, 117, 128], std=[1, 1, 1], format_shape='NCTHW'
        ),
    ),
    weights='https://download.openmmlab.com/mmaction/recognition/c3d/'
    'c3d_sports1m_pretrain_20201016-dcc47ddc.pth',
    clips=dict(
        clip_len=16,
        frame_interval=1,
        stride=16,
        fps=30,
        transforms=[
            dict(type='mmaction.Resize', scale=(-1, 128)),
            dict(type='mmaction.CenterCrop', crop_size=112),
        ],
    ),
)
