"""DETR finds people, and the actor linker follows them under the camera's motion."""

model = dict(
    type='PersonFinder',
    detector=dict(
        type='TransformersDetector',
        address='hf://facebook/detr-resnet-50@1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b',
    ),
    looks_per_second=9.4,
    look=dict(searches=True, close_up_size=(832, 384)),
    room=(0.04, 0.003),  # About a pixel of the detector's.
    glimpse_seconds=0.5,
    camera=dict(type='CameraEstimator'),
    linker=dict(
        type='ActorLinker',
        strong_score=0.04,
        weak_score=0.005,
        nms_threshold=0.6,
        max_start_overlap=0.4,
        rescue_overlap=0.15,
        max_gap_seconds=2,
        trim=True,
    ),
)
