"""A few labels: DETR finds people, and only the stages are fitted."""

_base_ = [
    '../_base_/models/people_fitted.py',
    '../_base_/schedules/fit_only.py',
    '../_base_/default_runtime.py',
]

data = dict(
    ann_file='{{$RADNET_DATA:data}}/jhmdb/JHMDB-GT.pkl',
    videos='{{$RADNET_DATA:data}}/jhmdb/videos',
)
