"""Storing the features of many videos in a folder."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from radnet_mm.engine.features.extractor import FeatureExtractor
from radnet_mm.errors import InputError
from radnet_mm.files import adopt_output, overwriting, path_inside, state_path
from radnet_mm.formats.features import (
    RECORD_NAME,
    FeatureRecord,
    Features,
    find_features,
    find_record,
)
from radnet_mm.video import VideoSource
from radnet_mm.video.batch import Batch, Job
from radnet_mm.video.provenance import Provenance

# The size of a batch changes the rounding in bfloat16.
_RELATIVE_TOLERANCE = 0.01


def extract_features(batch: Batch, extractor: FeatureExtractor, out: Path) -> None:
    """Write `NAME.npy` for each video, and the record of the encoder."""
    is_same_encoder = _claim_folder(out, extractor.record)

    def output(name: str) -> Path:
        return path_inside(out, name, '.npy')

    def extract(name: str, video: VideoSource) -> None:
        extractor.write(video, output(name))

    def adopt(name: str, video: VideoSource) -> bool:
        """Version 0.1 kept no record of the video, so some of its rows are made again to tell."""
        stored, rows = Features(output(name)), extractor.rows(video)
        indices = [0, len(rows) // 2, len(rows) - 1]
        with suppress(InputError):
            clips = np.concatenate([rows.read(index, index + 1) for index in indices])
            fresh = extractor.encode(clips).cpu().numpy()
            if is_same_encoder and stored.channels == fresh.shape[1]:
                adopt_output(stored.path)
                old = np.concatenate([stored.read(index, index + 1) for index in indices])
                error = np.linalg.norm(old - fresh) / np.linalg.norm(fresh)
                return len(stored) == len(rows) and bool(error < _RELATIVE_TOLERANCE)
        return False

    # On a CPU the encoder takes all the cores; a GPU needs them all to decode.
    threaded = bool(batch.workers) or extractor.device.type != 'cpu'
    settings = extractor.record.identity, lambda _: extractor.buffers_sha256
    batch.run(
        Job(
            'Extracting features', extract, *settings, output=output, adopt=adopt, threaded=threaded
        )
    )


def _claim_folder(folder: Path, record: FeatureRecord) -> bool:
    """Record the encoder, and return whether it is the one that the folder had.

    Features of another encoder are allowed only with a provenance, by which training knows them.
    """
    path = folder / RECORD_NAME
    lock = state_path(path, 'lock')
    lock.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock):
        earlier = find_record(folder) if path.exists() else None
        is_same = earlier is not None and earlier.identity == record.identity
        if is_same:
            adopt_output(path)
        elif not overwriting():
            for features in find_features(folder).values():
                if not Provenance.place(features.path).exists():
                    raise InputError(
                        f'{features.path} was made in another way. Choose another --out, or add '
                        '--overwrite.'
                    )
        record.write(folder)
    return is_same
