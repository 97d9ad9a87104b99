"""Scores a UCF101-24 model on your own videos, as the paper does on its MOVE videos.

The annotations may use any of UCF101-24's class names. The model still chooses among all 24, and
mAP is the mean over the classes that the annotations have tubes for.
"""

_base_ = '../radnet_r50_ucf24.py'

model = dict(linker=dict(top_k=None))  # Any number of actors.
data = dict(
    ann_file='{{$RADNET_DATA:data}}/own/annotations.json',
    videos='{{$RADNET_DATA:data}}/own/videos',
    source='`radnet-mm convert` makes the annotations from your labels.',
    test_split=None,  # All videos.
)
