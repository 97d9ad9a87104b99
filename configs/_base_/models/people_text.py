"""X-CLIP compares each person with the names of the classes. Nothing is trained."""

_base_ = 'people.py'

model = dict(
    looks_per_second=4.7,  # The classifier takes the other half of the time.
    change_cost=1.2,
    room=(0.07, 0.02),  # An action reaches beyond the body.
    stages=dict(
        min_presence=0.2,  # A fainter actor cannot reach a score that is shown.
        classifier=dict(
            type='TextClassifier',
            classes=None,  # Those of the annotations.
            opinions=(0.38, 0.38),
            movements=(5, 9, 27, 23),
            model=dict(
                type='XCLIP',
                address='hf://microsoft/xclip-base-patch32@a2e27a78a2b5d802e894b8a1ef14f3a8ce490963',
            ),
        ),
    ),
)
