"""DINOv2 corrects each person's boxes, and X-CLIP names the action. Only small heads are fitted."""

_base_ = 'people_text.py'

_base_.model.stages = dict(
    min_presence=0.2,
    refiner=dict(
        type='BoxRefiner',
        backbone=dict(type='DINOv2Backbone', depth=9),
        pretrained='hf://facebook/dinov2-small',
        max_examples=3000,
        steps=1000,
    ),
    classifier=dict(_base_.model.stages.classifier, type='FittedClassifier'),
)
