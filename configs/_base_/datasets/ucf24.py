_base_ = 'clips.py'

data = dict(
    ann_file='{{$RADNET_DATA:data}}/ucf24/pyannot.pkl',
    videos='{{$RADNET_DATA:data}}/ucf24/videos',
    source='The videos are published at https://www.crcv.ucf.edu/data/UCF101.php, and pyannot.pkl '
    'at https://github.com/gurkirt/corrected-UCF101-Annots.',
)
