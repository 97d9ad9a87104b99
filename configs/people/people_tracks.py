"""Follows people, as the one class `person`. Set `data.ann_file` and `data.videos` to score it."""

_base_ = [
    '../_base_/models/people.py',
    '../_base_/datasets/whole_videos.py',
    '../_base_/default_runtime.py',
]
