"""No training: DETR finds people, and X-CLIP compares them with the names of the classes."""

_base_ = [
    '../_base_/models/people_text.py',
    '../_base_/datasets/whole_videos.py',
    '../_base_/default_runtime.py',
]

data = dict(
    ann_file='{{$RADNET_DATA:data}}/ucf24/pyannot.pkl',
    videos='{{$RADNET_DATA:data}}/ucf24/videos',
)
