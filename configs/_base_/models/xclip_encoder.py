"""For extracting features: X-CLIP, trained on Kinetics-400, on 8 of every 16 frames."""

_base_ = 'xclip_recognizer.py'

feature_encoder = dict(
    recognizer=_base_.pop('xclip_recognizer'),
    weights='hf://microsoft/xclip-base-patch32',
    clips=dict(
        clip_len=8,
        frame_interval=2,
        stride=8,
        fps=25,
        transforms=[dict(type='mmaction.Resize', scale=(224, 224), keep_ratio=False)],
    ),
)
