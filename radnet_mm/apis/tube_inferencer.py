"""Tubes for unlabelled video."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from radnet_mm.apis.inputs import Video, WithProgress, named_videos, opened
from radnet_mm.apis.live_detection import LiveDetection
from radnet_mm.errors import InputError, some_names
from radnet_mm.files import check_outputs, protected_outputs
from radnet_mm.formats import write_tube_file
from radnet_mm.geometry.linking.windows import WINDOW_FRAMES
from radnet_mm.inference.exported.loading import load_exported
from radnet_mm.inference.exported.manifest import is_exported
from radnet_mm.inference.loaded import dotted
from radnet_mm.inference.people.follower import PeopleFollower
from radnet_mm.inference.people.person_boxes import set_person_boxes
from radnet_mm.inference.tubelet_finder import TubeletFinder
from radnet_mm.shipped import model_names
from radnet_mm.structures import TubeSet, VideoTubes
from radnet_mm.video import VideoSource
from radnet_mm.video.camera import RECONNECT_SECONDS, open_camera
from radnet_mm.video.live import LiveFeed
from radnet_mm.video.timing import check_rate, state_assumed_rate

if TYPE_CHECKING:  # Drawing loads Matplotlib, and an exported model runs without the MM packages.
    from radnet_mm.engine.config.people import Detector
    from radnet_mm.visualization.tubes import DrawnVideo

#: The threshold of a checkpoint that has none of its own.
SHOWN_SCORE = 0.3
_WAITING_FRAMES = 8

logger = logging.getLogger(__name__)


class RADNetInferencer:
    """Finds tubes in videos with the model, pipeline and test step that `mim test` uses.

    Example:
        >>> inferencer = RADNetInferencer(actions=['kick', 'run'])  # Or weights='model.pth'.
        >>> result = inferencer('match.mp4', pred_score_thr=0.5, out_dir='outputs')
        >>> result['predictions'][0]['tubes'][0]['label']
        'kick'

    Args:
        model: A config whose model and test pipeline replace those that the checkpoint describes.
        weights: A checkpoint's path, URL or `hf://` address, or a folder that `export_onnx` wrote.
            No code in it is run. With none, pretrained networks follow people, and `model` may be
            a config that trains nothing.
        device: By default a GPU, if there is one.
        trim: Whether tubes are cut to where their action is.
        match_fps: Whether to skip or add frames, to bring video to the training videos' rate.
        frame_detections: Whether to keep each frame's detections too, as frame-mAP wants.
        cfg_options: Settings to change, such as `{'model.linker.min_length': 5}`.
        actions: Phrases for what the people may be doing, in place of a checkpoint.
        detector: What finds people, in place of DETR: a `transformers` model's name or folder, or
            an MMDetection config and its checkpoint. False if each video comes with `boxes`.

    Attributes:
        classes: The names that a tube's `label` indexes.
        threshold: The score from which tubes are drawn, unless a call gives `pred_score_thr`.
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
        actions: Sequence[str] | None = None,
        detector: Detector | None = None,
    ) -> None:
        source, options = weights or model, cfg_options or {}
        if is_exported(source):
            if (model and weights) or actions is not None or detector:
                raise InputError(
                    f'{source} is an exported model; give a config, actions or a detector to '
                    '`export_onnx`'
                )
            loaded = load_exported(Path(str(source)).expanduser(), device, options)
        else:
            from radnet_mm.apis.tube_models import described_model, ready_to_detect

            described = described_model(model, weights, device, options, actions, detector)
            loaded = ready_to_detect(*described, source)
        finder: Any = loaded.finder
        if len(loaded.classes) != finder.num_classes:
            raise InputError(f'{source} lacks its class names')
        self.model, self.pipeline, self.classes = finder, loaded.pipeline, loaded.classes
        self.scope, self.show_progress = 'radnet_mm', show_progress
        self._training_fps = loaded.fps if match_fps else None
        self.threshold = SHOWN_SCORE if loaded.threshold is None else loaded.threshold
        # These two arguments replace what was stored, but not what `cfg_options` asks for.
        asked = dotted(options)
        trim = trim and asked.get('model.linker.trim', True)
        frame_detections |= bool(asked.get('model.test_cfg.frame_detections'))
        self._linker = replace(finder.linker, trim=trim)
        self._frame_detections = frame_detections
        if isinstance(finder, TubeletFinder):
            finder.decoding = replace(finder.decoding, frame_detections=frame_detections)

    def __call__(
        self,
        inputs: Video | Iterable[Video],
        return_datasamples: bool = False,
        classes: Collection[str] | None = None,
        pred_score_thr: float | None = None,
        fps: float | None = None,
        out_dir: str | Path | None = None,
        no_save_vis: bool = False,
        return_vis: bool = False,
        overwrite: bool = False,
    ) -> dict[str, list]:
        """Return the `predictions` of each video, and its `visualization`.

        Args:
            inputs: Video files, folders of frames, folders of either, or (N, H, W, 3) RGB frames.
            return_datasamples: Give samples with `pred_tubes` in place of plain dictionaries.
            classes, pred_score_thr, fps: See `detect`.
            out_dir: Gets `tubes.json`, and unless `no_save_vis`, each video drawn in `vis/`.
                `visualization` holds their paths.
            return_vis: `visualization` holds each video's drawn frames, made as they are read.
            overwrite: Allow files in `out_dir` to be replaced that are not unedited results.
        """
        videos = {name: _opened(video, fps) for name, video in named_videos(inputs).items()}
        tube_file = Path(out_dir, 'tubes.json') if out_dir else None
        folder = Path(out_dir, 'vis') if out_dir and not no_save_vis else None
        with protected_outputs('results', overwrite):
            outputs = [tube_file, *(folder and folder / f'{name}.mp4' for name in videos)]
            check_outputs(outputs, [video.path for video in videos.values()])
            found = {name: self.detect(v, classes, pred_score_thr) for name, v in videos.items()}
            samples = [SimpleNamespace(video_name=name, pred_tubes=found[name]) for name in found]
            if tube_file:
                write_tube_file(TubeSet(self.classes, found, threshold=self.threshold), tube_file)
            drawn = self.visualize(
                list(videos.values()), samples, folder, pred_score_thr, return_vis
            )
        return self.postprocess(samples, drawn, return_datasamples)

    def detect(
        self,
        video: Video,
        classes: Collection[str] | None = None,
        pred_score_thr: float | None = None,
        fps: float | None = None,
        boxes: VideoTubes | None = None,
    ) -> VideoTubes:
        """Return one video's tubes, best first, in its own pixels and frame numbers.

        Args:
            classes: The names of the classes to keep; all by default.
            pred_score_thr: Keep the tubes that score this much; by default, the linker's floor.
            fps: The video's rate, if it states none or a wrong one.
            boxes: Detections or tracks of its people, in place of a person detector.
        """
        labels = self.labels_of(classes)
        self._set_threshold(pred_score_thr)
        (batch,) = self.preprocess([self._watched(_opened(video, fps), 'Detecting in')])
        if boxes is not None:
            if isinstance(self.model, TubeletFinder):
                raise InputError('This model finds its own people, and takes no boxes')
            set_person_boxes(batch['data_samples'][0], boxes)
        (sample,) = self.forward(batch)
        kept = [label if label in labels else -1 for label in range(len(self.classes))]
        found = sample.pred_tubes.relabelled(np.array(kept))
        tubes = [tube for tube in found.tubes if (tube.score or 0) >= (pred_score_thr or 0)]
        found = replace(found, tubes=sorted(tubes, key=lambda tube: -(tube.score or 0)))
        return replace(found, detections=found.as_detections() if self._frame_detections else None)

    def live(
        self,
        source: int | str | Path | Iterable[np.ndarray],
        classes: Collection[str] | None = None,
        pred_score_thr: float | None = None,
        fps: float | None = None,
        render: str | Path | None = None,
        max_waiting: int | None = None,
        reconnect: float = RECONNECT_SECONDS,
    ) -> LiveDetection:
        """Detect in frames as they come. An iterable waits for the model; a camera loses frames.

        Example:
            >>> for tube in inferencer.live(0, pred_score_thr=0.5):
            ...     print(inferencer.classes[tube.label], tube.start, tube.end)

        Args:
            source: A camera's number, a stream's address, or (H, W, 3) RGB frames as they come.
            classes, pred_score_thr, fps: See `detect`.
            render: An MP4 to write at the end, of the frames that the model saw and their tubes.
            max_waiting: The most frames that may wait for the model: by default 8, or with
                stages or a person detector, which work in bursts, 64.
            reconnect: For how many seconds a camera or a stream that was cut is tried again.
        """
        labels = self.labels_of(classes)
        check_rate(fps)
        if max_waiting is None:
            in_bursts = self.model.stages.enabled or isinstance(self.model, PeopleFollower)
            max_waiting = WINDOW_FRAMES if in_bursts else _WAITING_FRAMES
        self._set_threshold(pred_score_thr)
        # A model's first clip takes far longer than the rest; no real frame should wait for it.
        (batch,) = self.preprocess([opened(np.zeros((1, 64, 64, 3), np.uint8), self._training_fps)])
        self.forward(batch)
        if isinstance(source, int | str | Path):
            feed = LiveFeed(open_camera(source, reconnect), fps, self._training_fps, max_waiting)
        else:
            if self._training_fps and not fps:
                state_assumed_rate('shown to the model', self._training_fps)
            untimed = ((None, frame) for frame in source)
            feed = LiveFeed(untimed, fps, self._training_fps, max_waiting, can_wait=True)
        draw = partial(self.render, path=render, pred_score_thr=pred_score_thr) if render else None
        transform = batch['inputs'][0].transformed
        reported = self.classes, labels, self._shown(pred_score_thr)
        return LiveDetection(
            self.model, transform, feed, *reported, draw, self._training_fps or fps
        )

    def render(
        self, video: Video, found: VideoTubes, path: str | Path, pred_score_thr: float | None = None
    ) -> Path:
        """Write a video with its tubes drawn in, as an MP4 that browsers play."""
        source = self._watched(
            opened(video, None if found.times is not None else found.fps), 'Drawing'
        )
        if Path(path).resolve() == source.path.resolve():
            raise InputError(f'{path} is the video itself; choose another name')
        from radnet_mm.visualization.tubes import render_video

        render_video(path, source, [found], self.classes, self._shown(pred_score_thr))
        return Path(path)

    @staticmethod
    def list_models(scope: str | None = None, patterns: str = '.*') -> list[str]:
        """The shipped models whose names match. None has weights; `scope` is always ours."""
        return model_names(patterns)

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
            fps = self._training_fps
            if isinstance(self.model, PeopleFollower) and not (fps and (video.fps or 0) > fps):
                fps = None  # Its parts go by the clock, and need no frames to be made up.
            sample = self.pipeline({'video': video, 'model_fps': fps})
            yield {key: [value] for key, value in sample.items()}

    def forward(self, batch: dict) -> Sequence[Any]:
        return self.model.test_step(batch)

    def visualize(
        self,
        inputs: Sequence[Video],
        preds: Sequence[Any],
        out_dir: str | Path | None = None,
        pred_score_thr: float | None = None,
        return_vis: bool = False,
    ) -> list[Path | DrawnVideo]:
        """Draw each video into `out_dir`. Return their paths, or with `return_vis` their frames."""
        drawn: list[Path | DrawnVideo] = []
        for video, pred in zip(inputs, preds, strict=True):
            path = Path(out_dir or '', f'{pred.video_name}.mp4')
            if out_dir:
                self.render(video, pred.pred_tubes, path, pred_score_thr)
            if return_vis:
                from radnet_mm.visualization.tubes import DrawnVideo

                least = self._shown(pred_score_thr)
                drawn.append(DrawnVideo(opened(video), [pred.pred_tubes], self.classes, least))
            elif out_dir:
                drawn.append(path)
        return drawn

    def postprocess(
        self, preds: list[Any], visualization: list, return_datasamples: bool = False
    ) -> dict[str, list]:
        predictions = list(map(_data_sample if return_datasamples else self._as_dict, preds))
        return {'predictions': predictions, 'visualization': visualization}

    def _set_threshold(self, threshold: float | None) -> None:
        """The linker applies it, so that weaker tubes never fill the memory."""
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f'A score threshold is from 0 to 1, not {threshold}')
        least = self._linker.min_score if threshold is None else threshold
        if self.model.stages.enabled:  # A weak tube may yet become a strong one.
            least = min(least, self._linker.min_score)
        self.model.linker = replace(self._linker, min_score=least)

    def _shown(self, pred_score_thr: float | None) -> float:
        return self.threshold if pred_score_thr is None else pred_score_thr

    def _watched(self, video: VideoSource, title: str) -> VideoSource:
        return WithProgress(video, title) if self.show_progress else video

    def _as_dict(self, sample: Any) -> dict[str, Any]:
        video: VideoTubes = sample.pred_tubes
        tubes = [
            {
                'label': self.classes[tube.label],
                'score': tube.score,
                'actor': tube.actor,
                'start': tube.start,
                'end': tube.end,
                'start_time': video.seconds(tube.start),
                'end_time': video.seconds(tube.end),
                'boxes': tube.boxes.tolist(),
            }
            for tube in video.tubes
        ]
        facts = {key: getattr(video, key) for key in ('num_frames', 'width', 'height', 'fps')}
        return {'video_name': sample.video_name, **facts, 'tubes': tubes}


def _data_sample(sample: Any) -> Any:
    from mmaction.structures import ActionDataSample

    return ActionDataSample(
        metainfo={'video_name': sample.video_name}, pred_tubes=sample.pred_tubes
    )


def _opened(video: Video, fps: float | None) -> VideoSource:
    source = opened(video, fps)
    if source.damage and not isinstance(video, VideoSource):  # Else its caller can see that.
        logger.warning('%s', source.damage)
    return source
