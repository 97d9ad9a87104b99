_base_ = 'clips.py'

data = dict(
    ann_file='{{$RADNET_DATA:data}}/jhmdb/JHMDB-GT.pkl',
    videos='{{$RADNET_DATA:data}}/jhmdb/videos',
    source='JHMDB is published at http://jhmdb.is.tue.mpg.de, and its tubes (JHMDB-GT.pkl) with '
    "the ACT detector's code, at https://github.com/vkalogeiton/caffe/tree/act-detector.",
)
