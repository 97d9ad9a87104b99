"""The guided row without the camera, so that cells are matched in the picture as it shakes."""

_base_ = 'ablation_r18_jhmdb_guided.py'

model = dict(camera=None)
