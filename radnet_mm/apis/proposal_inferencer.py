"""Temporal proposals for new videos or features, from a checkpoint alone."""

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.registry import DefaultScope

from radnet_mm.apis.inputs import WithProgress
from radnet_mm.datasets.video_rows import ClipSettings, VideoRows
from radnet_mm.engine.checkpoint import load_for_inference, require_registered
from radnet_mm.engine.config import reporting_mistakes
from radnet_mm.engine.features.extractor import FeatureExtractor
from radnet_mm.errors import InputError
from radnet_mm.formats.features import (
    FeatureRecord,
    Features,
    find_features,
    find_record,
    is_feature_file,
)
from radnet_mm.formats.reading import located
from radnet_mm.formats.tuples import mark_tuples, restore_tuples
from radnet_mm.hardware import checked_device
from radnet_mm.models.localizers import DAPs
from radnet_mm.registry import INFERENCERS, SCOPE
from radnet_mm.structures.segments import VideoSegments
from radnet_mm.video import VideoSource, open_video


@INFERENCERS.register_module()
class ProposalInferencer:
    """Ranks the segments of a video that probably hold an action.

    Args:
        model, weights, device, show_progress: As in `RADNetInferencer`, for a `DAPs` checkpoint.
        cfg_options: Settings to change, such as `{'model.test_cfg.nms_threshold': 0.5}`.
        encoder_weights: A copy of the visual encoder's weights. Videos need them, and by default
            they come from where `extract_features` took them.

    Example:
        >>> proposals = ProposalInferencer('daps.pth')('match.mp4')
        >>> proposals.times[0], proposals.scores[0]
        (array([12.4, 19.1]), 0.93)
    """

    def __init__(
        self,
        model: str | Path | None = None,
        weights: str | Path | None = None,
        device: str | None = None,
        show_progress: bool = True,
        cfg_options: Mapping[str, Any] | None = None,
        encoder_weights: str | None = None,
    ) -> None:
        localizer, description = load_for_inference(model, weights, device, cfg_options)
        weights = str(weights or model)
        if not isinstance(localizer, DAPs):
            raise InputError(f'{weights} holds a {type(localizer).__name__}, not a proposal model')
        self.model, self.device, self.show_progress = (
            localizer,
            checked_device(device),
            show_progress,
        )
        self._source, self._encoder_weights = weights, encoder_weights
        metainfo = description.metainfo
        require_registered(metainfo, weights)
        self._seconds_per_row = metainfo.get('seconds_per_row')
        self._record = self._clips = None
        with located(weights), reporting_mistakes(weights):
            if metainfo.get('features'):
                stored = json.dumps(mark_tuples(metainfo['features'])).encode()
                self._record = FeatureRecord.parse(stored)
            if metainfo.get('clips'):
                self._clips = ClipSettings(**metainfo['clips'])

    def __call__(
        self,
        source: str | Path | VideoSource | Features | np.ndarray,
        seconds_per_row: float | None = None,
    ) -> VideoSegments:
        """Return the proposals, best first, for a video, a feature file or (rows, C) features.

        `seconds_per_row` is the rate of features. By default it is the one recorded beside them,
        or else that of the training data.
        """
        if isinstance(source, str | Path):
            source = _open(Path(source))
        if isinstance(source, VideoSource):
            return self._from_video(
                WithProgress(source, 'Encoding') if self.show_progress else source
            )
        record = find_record(source.path) if isinstance(source, Features) else None
        if record and self._record and record.weights_sha256 != self._record.weights_sha256:
            raise InputError(f'{source} comes from another encoder than {self._source} learnt on')
        step = seconds_per_row or (record.seconds_per_row if record else self._seconds_per_row)
        if not step or not 0 < step < np.inf:
            raise InputError('give the seconds that a row stands for, above 0: --seconds-per-row')
        return self.model.propose(source, step)

    @property
    def fps(self) -> float:
        """The frame rate that videos are resampled to, and that frame folders are taken to have."""
        return self._clips.fps if self._clips else self.extractor.clips.fps

    @cached_property
    def extractor(self) -> FeatureExtractor:
        """The visual encoder that made the training features."""
        if self._record is None or not self._record.encoder:
            raise InputError(
                f'{self._source} learnt on features that extract_features did not make, so it '
                'cannot read videos. Give it features of the same kind.'
            )
        settings = restore_tuples(self._record.encoder)
        settings['weights'] = self._encoder_weights or settings.get('weights')
        with reporting_mistakes(self._source):
            extractor = FeatureExtractor(**{**settings, 'device': self.device})
        if extractor.record.weights_sha256 != self._record.weights_sha256:
            raise InputError(
                f'{settings["weights"]} does not hold the weights that made the training features '
                f'of {self._source}. Name the right ones with --encoder-weights.'
            )
        return extractor

    def _from_video(self, video: VideoSource) -> VideoSegments:
        if not video.num_frames:
            raise InputError(f'{video.path}: has no frames')
        if self._clips:
            with DefaultScope.overwrite_default_scope(SCOPE):
                rows = VideoRows(video, self._clips)
            return self.model.propose(rows, self._clips.seconds_per_row, rows.duration)
        features = np.concatenate(list(self.extractor.chunks(video)))
        rows = self.extractor.rows(video)
        return self.model.propose(features, rows.settings.seconds_per_row, rows.duration)


def _open(path: Path) -> VideoSource | Features:
    if not is_feature_file(path):
        return open_video(path)
    found = list(find_features(path).values())
    if len(found) > 1:
        raise InputError(f'{path} holds {len(found)} videos; pass one of `find_features(path)`')
    return found[0]
