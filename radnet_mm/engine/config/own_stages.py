"""The recipe that fits only the stages to a user's data: when it suits, and how long it takes."""

import math
import time
from collections.abc import Sequence

import torch
from mmengine.registry import DefaultScope

from radnet_mm.datasets import clips
from radnet_mm.engine.config import load_config, reporting_mistakes
from radnet_mm.errors import InputError
from radnet_mm.hardware import precision_dtype
from radnet_mm.inference.people.looking import LookSettings
from radnet_mm.models.people.watching import watched_parts
from radnet_mm.models.stages import BoxRefiner, FittedClassifier
from radnet_mm.registry import MODELS, SCOPE
from radnet_mm.structures import VideoTubes
from radnet_mm.video.timing import ASSUMED_FPS

STAGES_BASE = 'people_fitted_jhmdb.py'
#: What follows `data` in the config.
STAGES_LINES = (
    '',
    '# A pretrained detector finds people, and the annotations give the classes. For other actors,',
    "# name one of the detector's classes, such as 'dog' or 'car'.",
    "model = dict(detector=dict(label='person'))",
)

# The work of each part, as the billions of operations that take as long in one matrix product.
_CLIP, _LOOK_A_MEGAPIXEL, _CROP, _HEAD_STEP = 105, 315, 6, 4
# A guess, since nobody has been looked for yet: the people found for each that is labelled.
_PEOPLE_A_TUBE = 1.4
_CLOSE_UPS_A_LOOK = 1.2  # Where labelled people are small.


def stages_base(base: str | None, videos: Sequence[VideoTubes]) -> str | None:
    """The `PersonFinder` config to inherit, or None if the base or the labels call for a RADNet."""
    if base is None:
        # The fitted classifier gives an actor one action at a time.
        return None if any(clips.has_multi_label(each.tubes) for each in videos) else STAGES_BASE
    cfg = load_config(base)
    if not str(cfg.get('model', {}).get('type')).endswith('PersonFinder'):
        return None
    if cfg.get('train_dataloader', {}).get('dataset', {}).get('ann_file') != '@data.ann_file':
        raise InputError(f'{base} fits nothing, or only to its own data; inherit {STAGES_BASE}')
    return base


def fitting_minutes(base: str, videos: Sequence[VideoTubes]) -> float:
    """About how long this machine's processor takes to fit the stages of a `stages_base`."""
    with DefaultScope.overwrite_default_scope(SCOPE), reporting_mistakes(base):
        finder = MODELS.build(load_config(base).model)
    work = 0.0
    lengths = [len(tube.boxes) for video in videos for tube in video.tubes]
    for stage in finder.stages.values():
        if isinstance(stage, BoxRefiner):
            work += _CROP * min(stage.max_examples, 2 * sum(lengths)) + _HEAD_STEP * stage.steps
        elif isinstance(stage, FittedClassifier):
            parts = sum(math.ceil(length / stage.max_frames) for length in lengths)
            work += _CLIP * min(parts, stage.max_examples)
            watched = watched_parts([each.num_frames for each in videos], finder.watched_frames)
            for index, start, end in watched:
                video, frames = videos[index], end - start
                looks = 1 + frames * finder.looks_per_second / (video.fps or ASSUMED_FPS)
                work += _LOOK_A_MEGAPIXEL * looks * _pixels_a_look(finder.look, video) / 1e6
                people = _PEOPLE_A_TUBE * max(_people_at_once(video), 1)
                clip_count = max(2 * frames / stage.max_frames - 1, 1)
                work += people * (_CLIP * clip_count + _CROP * frames / 4)
    return work / _billions_a_second() / 60


def _pixels_a_look(look: LookSettings, video: VideoTubes) -> float:
    area = (video.width or 1) * (video.height or 1)
    pixels = min(area * look.max_zoom**2, look.pixels)
    small = look.small_height * math.sqrt(area / pixels)
    has_small = any((tube.boxes[:, 3] - tube.boxes[:, 1]).mean() < small for tube in video.everyone)
    close_up = min(math.prod(look.close_up_size), 1.5 * pixels)
    return pixels + has_small * min(look.close_ups, _CLOSE_UPS_A_LOOK) * close_up


def _people_at_once(video: VideoTubes) -> float:
    return sum(len(tube.boxes) for tube in video.everyone) / max(video.num_frames, 1)


def _billions_a_second() -> float:
    dtype = precision_dtype('auto', torch.device('cpu'))
    first, second = torch.ones(400, 768, dtype=dtype), torch.ones(3072, 768, dtype=dtype)
    seconds = []
    for _ in range(40):
        began = time.perf_counter()
        torch.nn.functional.linear(first, second)
        seconds.append(time.perf_counter() - began)
    return 2 * first.numel() * len(second) / min(seconds) / 1e9
