"""DINOv2 corrects each person's boxes, and X-CLIP names the action. Only small heads are fitted."""

_base_ = 'people_text.py'

_base_.model.room = (0, 0)  # The refiner learns it.
_base_.model.change_cost = 2.0  # Fitted scores are sharper.
_base_.model.stages = dict(
    min_presence=0.2,
    refiner=dict(
        type='BoxRefiner',
        backbone=dict(type='DINOv2Backbone', depth=9),
        pretrained='hf://facebook/dinov2-small',
        max_examples=3000,
        steps=1000,
        finder_weight=0.45,
    ),
    classifier=dict(_base_.model.stages.classifier, type='FittedClassifier', body_motion=True),
)
