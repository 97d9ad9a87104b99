"""An export in int8: calibrated on some of the user's videos, and measured on the others."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np
from tqdm import tqdm

from radnet_mm.apis import RADNetInferencer
from radnet_mm.apis.export.bundle import Bundle
from radnet_mm.apis.export.calibration import recorded_inputs
from radnet_mm.apis.export.quantizing import quantized
from radnet_mm.errors import InputError, some_names
from radnet_mm.evaluation.functional.tube_results import evaluate_tubes
from radnet_mm.geometry.ignoring import as_labels
from radnet_mm.structures import TubeSet
from radnet_mm.video import open_video

_MOST_TO_CALIBRATE = 32
_METRICS = ('frame_mAP@0.5', 'video_mAP@0.2', 'video_mAP@0.5')


@dataclass(frozen=True)
class Cost:
    """What int8 does to the scores.

    Attributes:
        calibrated_on, measured_on: Numbers of videos. They are different ones, if there are two.
        labelled: Whether the truth is annotations, or else the tubes that float32 shows.
        float32, int8: Percentages, by metric.
    """

    calibrated_on: int
    measured_on: int
    labelled: bool
    float32: dict[str, float]
    int8: dict[str, float]


def in_int8(
    bundle: Bundle, videos: Mapping[str, Path], annotations: TubeSet | None = None
) -> tuple[Bundle, Cost]:
    """Quantise a finder's graphs. The `videos` have the names that any `annotations` give them."""
    if bundle.manifest is None:
        cause = bundle.obstacle or 'it finds no tubes'
        raise InputError(f'int8 is for models that `detect` runs when exported, and {cause}')
    names = list(videos)
    count = max(min(len(names) // 2, _MOST_TO_CALIBRATE), 1)
    calibrating = [names[int(at)] for at in (np.arange(count) + 0.5) * len(names) / count]
    measured = {name: videos[name] for name in names if name not in calibrating} or videos
    if annotations:
        _check_labels(annotations, measured, bundle.manifest.classes)

    whole = _opened(bundle)
    samples = recorded_inputs(whole, [open_video(videos[name]) for name in calibrating])
    before = _results(whole, measured, 'float32')
    truth = annotations or as_labels(before, whole.threshold)
    if not any(truth.videos[name].tubes for name in measured if name in truth.videos):
        raise InputError(
            f'The model finds nothing in {some_names(list(measured))}, so the cost of int8 is '
            'unknown. Give videos that show its actions.'
        )
    del whole
    graphs = {name: quantized(graph, samples[name]) for name, graph in bundle.graphs.items()}
    small = replace(bundle, graphs=graphs)
    after = _results(_opened(small), measured, 'int8')
    cost = Cost(
        count, len(measured), bool(annotations), *(_scores(truth, r) for r in (before, after))
    )
    return replace(
        small, manifest=msgspec.structs.replace(bundle.manifest, int8=asdict(cost))
    ), cost


def _check_labels(annotations: TubeSet, videos: Mapping[str, Path], classes: list[str]) -> None:
    labelled = (annotations.videos[name] for name in videos if name in annotations.videos)
    if not {annotations.classes[t.label] for video in labelled for t in video.tubes} & set(classes):
        raise InputError(
            f"The annotations have none of the model's classes ({some_names(classes)}) in "
            f'{some_names(list(videos))}'
        )


def _opened(bundle: Bundle) -> RADNetInferencer:
    with TemporaryDirectory(prefix='radnet-') as folder:
        bundle.write(Path(folder))
        return RADNetInferencer(weights=folder)


def _results(inferencer: RADNetInferencer, videos: Mapping[str, Path], title: str) -> TubeSet:
    bar = tqdm(videos.items(), f'Detecting in {title}', unit='video', leave=False, disable=None)
    return TubeSet(inferencer.classes, {name: inferencer.detect(path) for name, path in bar})


def _scores(truth: TubeSet, results: TubeSet) -> dict[str, float]:
    known = {name: video for name, video in results.videos.items() if name in truth.videos}
    found = replace(results, videos=known)
    metrics = evaluate_tubes(truth, found, list(known), ignore_unknown_classes=True).scores.metrics
    return {name: round(float(metrics[name]), 2) for name in _METRICS}
