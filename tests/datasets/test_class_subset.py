from pathlib import Path

from radnet_mm.formats import read_tubes
from tests.footage import box_video, write_annotations
from tests.running import run_command

OWN_TEST = Path(__file__).parents[2] / 'configs/radnet_r50_ucf24_own_test.py'
SMALL = [
    'model.backbone.depth=18',
    'model.backbone.base_channels=8',
    'model.backbone.init_cfg=None',
    'model.input_size=(96,96)',
    'model.neck=[]',
]


def test_model_is_scored_on_a_subset_of_its_classes(tmp_path):
    videos = {name: box_video(tmp_path, name, 4, label=n) for n, name in enumerate('abc')}
    data = write_annotations(tmp_path, videos, ['Biking', 'Diving', 'Skiing'])
    training = [f'data.ann_file={data["ann_file"]}', f'data.videos={tmp_path}/videos']
    training += ['train_cfg.max_iters=1', 'train_dataloader.num_workers=0']
    run_command('train', OWN_TEST, '--work-dir', tmp_path, '--cfg-options', *SMALL, *training)

    own = tmp_path / 'own'
    write_annotations(own, {'mine': box_video(own, 'mine', 4)}, ['Skiing'])
    (own / 'tubes.json').rename(own / 'annotations.json')
    options = ['--checkpoint', tmp_path / 'iter_1.pth', '--out', tmp_path / 'found.json']
    env = {'RADNET_DATA': str(tmp_path)}
    report = run_command('test', OWN_TEST, *options, '--cfg-options', *SMALL, env=env)
    rows = report.partition('AP by class (%)')[2].partition('\nmAP')[0].splitlines()[2:]
    assert [row.split()[0] for row in rows] == ['Skiing']
    found = read_tubes(tmp_path / 'found.json')
    assert (found.classes, list(found.videos)) == (['Biking', 'Diving', 'Skiing'], ['mine'])
