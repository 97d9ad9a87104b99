import pytest
import torch
from mmengine.registry import DefaultScope

from radnet_mm.engine.checkpoint import load_model
from radnet_mm.formats import read_tubes
from radnet_mm.registry import MODELS
from tests.engine.small_radnet import options, write_data
from tests.models.tiny import assert_near
from tests.running import run_command

RGB, FLOW, BOTH = (f'radnet_r18_jhmdb{end}.py' for end in ('', '_flow', '_two_stream'))


def two_stream_options(folder):
    """The same options, with the backbone's given to each stream."""
    return [
        changed
        for option in options(folder)
        for changed in (
            [option.replace('model.', f'model.{name}.') for name in ('rgb', 'flow')]
            if 'backbone' in option
            else [option]
        )
    ]


@pytest.fixture(scope='module')
def streams(tmp_path_factory):
    folder = write_data(tmp_path_factory.mktemp('streams'))
    for name, config in (('rgb', RGB), ('flow', FLOW)):
        run_command('train', config, '--work-dir', folder / name, *options(folder))
    parts = [folder / name / 'iter_2.pth' for name in ('rgb', 'flow')]
    run_command('join_streams', *parts, '--out', folder / 'both.pth')
    return folder, *parts


@torch.no_grad()
def test_joined_streams_average_the_scores_and_keep_the_rgb_boxes(streams):
    folder, *parts = streams
    rgb, flow, both = (load_model(path)[0] for path in (*parts, folder / 'both.pth'))
    clips = torch.randint(256, (2, 13, both.clip_len, 96, 96), dtype=torch.uint8)
    scores, tubelets = both(clips)
    assert_near(scores, (rgb(clips[:, :3])[0] + flow(clips[:, 3:])[0]) / 2, 1e-6)
    assert torch.equal(tubelets, rgb(clips[:, :3])[1])

    run_command('join_streams', *parts, '--fusion', 'geometric', '--out', folder / 'agreed.pth')
    agreed = load_model(folder / 'agreed.pth')[0](clips)[0]
    assert_near(agreed**2, rgb(clips[:, :3])[0] * flow(clips[:, 3:])[0], 1e-5)


def test_the_two_stream_config_tests_a_joined_checkpoint_and_trains(streams):
    folder = streams[0]
    settings = ['--work-dir', folder / 'both', *two_stream_options(folder)]
    run_command('test', BOTH, folder / 'both.pth', '--out', folder / 'found.json', *settings)
    assert all(video.tubes for video in read_tubes(folder / 'found.json').videos.values())
    output = run_command('train', BOTH, *settings, 'default_hooks.logger.interval=1')
    assert 'rgb_loss_cls' in output and 'flow_loss_cls' in output


def test_streams_in_the_wrong_order_are_refused(streams):
    folder, rgb, flow = streams
    output = run_command('join_streams', flow, rgb, '--out', folder / 'wrong.pth', status=1)
    assert 'RGB checkpoint first' in output and not (folder / 'wrong.pth').exists()


def test_the_flow_stream_starts_from_the_rgb_filters(streams):
    folder, rgb_path, flow_path = streams
    rgb = load_model(rgb_path)[0].backbone
    torch.save(rgb.state_dict(), folder / 'backbone.pth')
    config = load_model(flow_path)[1].model
    config['backbone']['init_cfg'] = dict(
        type='Pretrained', checkpoint=str(folder / 'backbone.pth')
    )
    with DefaultScope.overwrite_default_scope('radnet_mm'):
        flow = MODELS.build(config)
        flow.init_weights()
    flows = torch.randn(5, 2, 16, 16)
    picture = torch.cat([1.5 * flows.mean(0), torch.zeros(1, 16, 16)])
    assert_near(flow.backbone.conv1(flows.view(1, 10, 16, 16)), rgb.conv1(picture[None]), 1e-5)


def test_offsets_are_drawn_beside_the_added_shake(streams):
    import cv2

    from radnet_mm.apis.offsets import clip_offsets

    folder, rgb, flow = streams
    video = next((folder / 'videos').glob('v6*'))
    offsets = clip_offsets(rgb, video, shake='strong')
    assert abs(offsets.known[0]).max() > 1 and not clip_offsets(rgb, video).known
    assert offsets.measured[0].shape == offsets.known[0].shape
    assert (offsets.raw[-1] == offsets.refined[-1]).all()
    assert (offsets.raw[0] != offsets.refined[0]).any()
    out = ['--out', folder / 'offsets.png']
    run_command('show_offsets', video, '--checkpoint', rgb, '--shake', 'strong', *out)
    assert cv2.imread(str(out[1])).std() > 10
    assert 'no RGB RADNet' in run_command(
        'show_offsets', video, '--checkpoint', flow, *out, status=1
    )
    late = run_command('show_offsets', video, '--checkpoint', rgb, '--start', 99, *out, status=1)
    assert 'has 16 frames' in late
