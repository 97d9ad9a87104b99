"""The paper's network. With a row for each 16 frames, the window is 512 and slides by 64."""

model = dict(
    type='DAPs',
    in_channels=4096,
    pca_channels=500,
    window=32,
    window_stride=4,
    steps=32,
    encoder=dict(type='LSTMEncoder', out_channels=256, forget_bias=5.0),
    head=dict(type='DAPsHead', num_anchors=64, assignment='bipartite', alpha=1.0, regress=True),
    test_cfg=dict(nms_threshold=0.7, soft_sigma=None),
)
