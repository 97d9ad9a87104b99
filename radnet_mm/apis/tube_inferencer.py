"""Tubes for unlabelled video."""

import copy
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from mmaction.structures import ActionDataSample
from mmengine.dataset import Compose, pseudo_collate
from mmengine.infer import BaseInferencer
from mmengine.registry import DefaultScope

from radnet_mm.apis.inputs import Video, WithProgress, check_rate, named_videos, opened
from radnet_mm.apis.live_detection import LiveDetection
from radnet_mm.engine.checkpoint import load_for_inference
from radnet_mm.engine.config import reporting_mistakes
from radnet_mm.errors import InputError, some_names
from radnet_mm.formats import write_tube_file
from radnet_mm.models import TubeDetector
from radnet_mm.registry import INFERENCERS, SCOPE
from radnet_mm.structures import TubeSet, VideoTubes
from radnet_mm.video import VideoSource
from radnet_mm.video.live import LiveFeed, open_camera
from radnet_mm.video.sampling import EveryNthFrame, frame_step
from radnet_mm.visualization.tubes import render_video

#: Without a threshold every tube is kept, as scoring needs, but only these are drawn.
SHOWN_SCORE = 0.3


@INFERENCERS.register_module()
class RADNetInferencer(BaseInferencer):
    """Finds tubes in videos with the model, pipeline and test step that `mim test` uses.

    Example:
        >>> inferencer = RADNetInferencer(weights='model.pth')
        >>> result = inferencer('match.mp4', pred_score_thr=0.5, out_dir='outputs')
        >>> result['predictions'][0]['tubes'][0]['label']
        'kick'

    Args:
        model: A config whose model and test pipeline replace those that the checkpoint describes.
        weights: A checkpoint's path, URL or `hf://` address. No code in it is run.
        device: By default a GPU, if there is one.
        trim: Whether tubes are cut to where their action is.
        match_fps: Whether to skip frames of video that is faster than the training videos.
        frame_detections: Whether to keep each frame's detections too, as frame-mAP wants.
        cfg_options: Settings to change, such as `{'model.linker.min_length': 5}`.

    Attributes:
        classes: The names that a tube's `label` indexes.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        weights: str | Path | None = None,
        device: str | None = None,
        show_progress: bool = True,
        trim: bool = True,
        match_fps: bool = True,
        frame_detections: bool = False,
        cfg_options: Mapping[str, Any] | None = None,
    ) -> None:
        # The base class would run a config stored in the checkpoint, so it is not initialised.
        detector, description = load_for_inference(model, weights, device, cfg_options)
        if not isinstance(detector, TubeDetector):
            raise InputError(
                f'{weights or model} holds a {type(detector).__name__}, which does not find tubes '
                'in video alone. For temporal proposals, use `propose`.'
            )
        self.model, self.scope, self.show_progress = detector, SCOPE, show_progress
        self.classes = description.classes
        if len(self.classes) != detector.num_classes or not description.test_pipeline:
            raise InputError(f'{weights or model} lacks its class names or its test pipeline')
        with reporting_mistakes(weights or model):
            self.pipeline = self._init_pipeline(description.test_pipeline)
        self._training_fps = description.fps if match_fps else None
        self._linker = replace(detector.linker, trim=trim)
        detector.decoding = replace(detector.decoding, frame_detections=frame_detections)

    def __call__(
        self,
        inputs: Video | Sequence[Video],
        return_datasamples: bool = False,
        classes: Collection[str] | None = None,
        pred_score_thr: float | None = None,
        fps: float | None = None,
        out_dir: str | Path | None = None,
        no_save_vis: bool = False,
    ) -> dict[str, list]:
        """Return the `predictions` of each video, and the paths of their `visualization`.

        Args:
            inputs: Video files, folders of frames, folders of either, or (N, H, W, 3) RGB frames.
            return_datasamples: Give samples with `pred_tubes` in place of plain dictionaries.
            classes, pred_score_thr, fps: See `detect`.
            out_dir: Gets `tubes.json`, and unless `no_save_vis`, each video drawn in `vis/`.
        """
        videos = {name: opened(video, fps) for name, video in named_videos(inputs).items()}
        samples = []
        for name, video in videos.items():
            samples.append(ActionDataSample(metainfo={'video_name': name}))
            samples[-1].pred_tubes = self.detect(video, classes, pred_score_thr)
        drawn = []
        if out_dir:
            found = {sample.video_name: sample.pred_tubes for sample in samples}
            write_tube_file(TubeSet(self.classes, found), Path(out_dir, 'tubes.json'))
            if not no_save_vis:
                folder = Path(out_dir, 'vis')
                drawn = self.visualize(list(videos.values()), samples, folder, pred_score_thr)
        return self.postprocess(samples, drawn, return_datasamples)

    def detect(
        self,
        video: Video,
        classes: Collection[str] | None = None,
        pred_score_thr: float | None = None,
        fps: float | None = None,
    ) -> VideoTubes:
        """Return one video's tubes, best first, in its own pixels and frame numbers.

        Args:
            classes: The names of the classes to keep; all by default.
            pred_score_thr: Keep the tubes that score this much; by default, the linker's floor.
            fps: The video's rate, if it states none or a wrong one.
        """
        labels = self.labels_of(classes)
        self._set_threshold(pred_score_thr)
        source = opened(video, fps)
        sampled = EveryNthFrame(source, frame_step(source.fps, self._training_fps))
        (batch,) = self.preprocess([self._watched(sampled, 'Detecting in')])
        (sample,) = self.forward(batch)
        kept = [label if label in labels else -1 for label in range(len(self.classes))]
        found = sampled.on_all_frames(sample.pred_tubes.relabelled(np.array(kept)))
        tubes = [tube for tube in found.tubes if (tube.score or 0) >= (pred_score_thr or 0)]
        return replace(found, tubes=sorted(tubes, key=lambda tube: -(tube.score or 0)))

    def live(
        self,
        source: int | str | Path | Iterable[np.ndarray],
        classes: Collection[str] | None = None,
        pred_score_thr: float | None = None,
        fps: float | None = None,
        render: str | Path | None = None,
        max_waiting: int = 8,
    ) -> LiveDetection:
        """Detect in frames that will not wait; those that the model has no time for are dropped.

        Example:
            >>> for tube in inferencer.live(0, pred_score_thr=0.5):
            ...     print(inferencer.classes[tube.label], tube.start, tube.end)

        Args:
            source: A camera's number, a stream's address, or (H, W, 3) RGB frames as they come.
            classes, pred_score_thr, fps: See `detect`.
            render: An MP4 to write at the end, of the frames that the model saw and their tubes.
            max_waiting: The most frames that may wait for the model.
        """
        self.model.require_one_stage('Live detection')
        labels = self.labels_of(classes)
        check_rate(fps)
        self._set_threshold(pred_score_thr)
        # A model's first clip takes far longer than the rest; no real frame should wait for it.
        (batch,) = self.preprocess([opened(np.zeros((1, 64, 64, 3), np.uint8))])
        self.forward(batch)
        frames, stated = (
            open_camera(source) if isinstance(source, int | str | Path) else (source, None)
        )
        fps = fps or stated
        feed = LiveFeed(frames, frame_step(fps, self._training_fps), max_waiting)
        draw = partial(self.render, path=render, pred_score_thr=pred_score_thr) if render else None
        return LiveDetection(self.model, batch['inputs'][0].transformed, feed, fps, labels, draw)

    def render(
        self, video: Video, found: VideoTubes, path: str | Path, pred_score_thr: float | None = None
    ) -> Path:
        """Write a video with its tubes drawn in, as an MP4 that browsers play."""
        source = self._watched(opened(video, found.fps), 'Drawing')
        if Path(path).resolve() == source.path.resolve():
            raise InputError(f'{path} is the video itself; choose another name')
        least = SHOWN_SCORE if pred_score_thr is None else pred_score_thr
        render_video(path, source, [found], self.classes, least)
        return Path(path)

    def labels_of(self, classes: Collection[str] | None) -> set[int]:
        """The indices of these class names, or of all."""
        names = [classes] if isinstance(classes, str) else list(classes or self.classes)
        if unknown := [name for name in names if name not in self.classes]:
            raise InputError(
                f'The model has no class {some_names(unknown)}. It knows '
                f'{some_names(self.classes, 100)}.'
            )
        return {self.classes.index(name) for name in names}

    def preprocess(self, inputs: Iterable[VideoSource]) -> Iterator[dict]:
        """Yield each video as a batch for `forward`. Nothing is decoded yet."""
        for video in inputs:
            yield pseudo_collate([self.pipeline({'video': video})])

    def visualize(
        self,
        inputs: Sequence[Video],
        preds: Sequence[ActionDataSample],
        out_dir: str | Path,
        pred_score_thr: float | None = None,
    ) -> list[Path]:
        """Draw each video. A whole video is too large to return as arrays, so this gives paths."""
        return [
            self.render(
                video, pred.pred_tubes, Path(out_dir, f'{pred.video_name}.mp4'), pred_score_thr
            )
            for video, pred in zip(inputs, preds, strict=True)
        ]

    def postprocess(
        self, preds: list[ActionDataSample], visualization: list, return_datasamples: bool = False
    ) -> dict[str, list]:
        predictions = preds if return_datasamples else [self._as_dict(pred) for pred in preds]
        return {'predictions': predictions, 'visualization': visualization}

    def _init_pipeline(self, cfg: list[dict]) -> Callable:
        # Synthetic shake is for experiments: it would move the boxes off the user's picture.
        steps = [{key: step[key] for key in step if key != 'shake'} for step in copy.deepcopy(cfg)]
        with DefaultScope.overwrite_default_scope(SCOPE):
            return Compose(steps)

    def _set_threshold(self, threshold: float | None) -> None:
        """The linker applies it, so that weaker tubes never fill the memory."""
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f'A score threshold is from 0 to 1, not {threshold}')
        least = self._linker.min_score if threshold is None else threshold
        if self.model.relabels:  # A weak tube may yet become a strong one.
            least = min(least, self._linker.min_score)
        self.model.linker = replace(self._linker, min_score=least)

    def _watched(self, video: VideoSource, title: str) -> VideoSource:
        return WithProgress(video, title) if self.show_progress else video

    def _as_dict(self, sample: ActionDataSample) -> dict[str, Any]:
        video: VideoTubes = sample.pred_tubes
        tubes = [
            {
                'label': self.classes[tube.label],
                'score': tube.score,
                'start': tube.start,
                'end': tube.end,
                'start_time': video.fps and tube.start / video.fps,
                'end_time': video.fps and tube.end / video.fps,
                'boxes': tube.boxes.tolist(),
            }
            for tube in video.tubes
        ]
        facts = {key: getattr(video, key) for key in ('num_frames', 'width', 'height', 'fps')}
        return {'video_name': sample.video_name, **facts, 'tubes': tubes}
