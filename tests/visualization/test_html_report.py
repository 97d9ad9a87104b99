from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from radnet_mm.commands import main
from radnet_mm.evaluation.functional.diagnosis import confusions, precision_recall, worst_videos
from radnet_mm.evaluation.functional.protocols import get_protocol
from radnet_mm.evaluation.functional.tube_results import evaluate_tubes
from radnet_mm.formats import write_tube_file
from radnet_mm.structures import TubeSet, VideoTubes
from tests.tube_samples import still

MARKUP = '<img src=x onerror="alert(1)"> $\\bad$'
CLASSES = ['run', MARKUP]
TRUTH = TubeSet(
    CLASSES, dict.fromkeys(['good', 'confused', '</td><script>'], VideoTubes(4, [still(0, 4)]))
)
RESULTS = TubeSet(
    CLASSES,
    {
        'good': VideoTubes(4, [still(0, 4, score=0.9)]),
        'confused': VideoTubes(4, [still(0, 4, label=1, score=0.8), still(0, 2, score=0.3)]),
    },
)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_curves_confusions_and_worst_videos():
    frames = {name: video.frames for name, video in evaluate_tubes(TRUTH, RESULTS).matches.items()}
    np.testing.assert_allclose(precision_recall(frames, points=2)[0], [[1 / 12, 1], [0.5, 1]])
    assert confusions(frames, 2).tolist() == [[4, 4, 4], [0, 0, 0]]
    worst = worst_videos(frames, get_protocol('act'))
    assert [(video.name, video.recall, video.main_error) for video in worst] == [
        ('</td><script>', 0, 'missed'),
        ('confused', 50, 'classification'),
        ('good', 100, '-'),
    ]


@pytest.mark.parametrize('protocol', ['act', 'multisports'])
def test_the_page_is_self_contained_and_names_stay_text(protocol):
    write_tube_file(TRUTH, 'truth.json')
    write_tube_file(RESULTS, '$\\x$.json')
    Path('ranks.csv').write_text('video,rank\ngood,1\nconfused,2\n</td><script>,3\n')
    options = ['--html', 'r.html', '--ranks', 'ranks.csv', '--protocol', protocol]
    assert main(['score', 'truth.json', '$\\x$.json', *options]) == 0
    page = Page('r.html')
    assert {MARKUP, '</td><script>', 'Confusions', 'Worst videos', '50.00'} <= set(page.texts)
    assert ('Errors' in page.texts) == (protocol == 'act')
    tags = [tag for tag, _ in page.tags]
    assert (tags.count('script'), tags.count('link'), tags.count('polyline')) == (0, 0, 3)
    (source,) = [found['src'] for _, found in page.tags if 'src' in found or 'href' in found]
    assert source.startswith('data:image/svg+xml')
