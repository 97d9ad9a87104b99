"""The one way to work through many videos: each is kept as it ends, and done only once."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
from filelock import FileLock
from msgspec.structs import replace
from tqdm import tqdm

from radnet_mm import __version__
from radnet_mm.errors import InputError
from radnet_mm.files import check_outputs, overwriting, remove_partials, state_path, valid_text
from radnet_mm.video.locate import open_video
from radnet_mm.video.parallel import map_videos, single_threaded_opencv
from radnet_mm.video.provenance import Provenance, decode, digest, encode, fingerprint


@dataclass(frozen=True)
class Job:
    """What to do with each video of a `Batch`. The callables take the video's name first.

    Attributes:
        work: Given the opened video, returns its result or writes its `output`.
        settings, inputs: All else that `work` depends on, as data: for every video, and for one.
        result_type: The type of what `work` returns.
        output: The video's own file or folder, if it gets one.
        adopt: Given the opened video, whether an `output` with no record is right as it is.
        out, write: The file that all results share, and the function that writes them to it.
        open: Replaces `open_video`.
        threaded: Whether videos may run side by side.
    """

    title: str
    work: Callable[[str, Any], Any]
    settings: Any
    inputs: Callable[[str], Any] = lambda name: None
    result_type: Any = None
    output: Callable[[str], Path] | None = None
    adopt: Callable[[str, Any], bool] = lambda name, video: False
    out: Path | None = None
    write: Callable[[Mapping[str, Any]], None] = lambda results: None
    open: Callable[[str], Any] | None = None
    threaded: bool = True

    def record_path(self, name: str) -> Path:
        if self.output:
            return Provenance.place(self.output(name))
        assert self.out is not None
        return state_path(self.out, 'videos') / digest(name)

    def settings_digest(self) -> str:
        # Another release may find other results, but flow and features have versioned formats.
        return digest((self.settings, __version__) if self.out else self.settings)


class Batch:
    """Named videos, and how the jobs run on them have gone. One failure does not stop the rest.

    Args:
        shard: (I, N), to do only the Ith of N parts. The parts may run at once, to one output.
        workers: Threads; by default one for each core.

    Attributes:
        names: The videos of this shard, less those that have failed.
        faults: The message of each video that failed or is damaged.
        reused: The videos for which no job had work to do.

    Example:
        >>> batch = Batch(find_videos(['videos']), shard=(1, 4))
        >>> rank_videos(batch, Path('ranks.csv'))
    """

    def __init__(
        self, paths: Mapping[str, Path], shard: tuple[int, int] = (1, 1), workers: int | None = None
    ) -> None:
        self.paths = {valid_text(name): path for name, path in paths.items()}
        self.share = set(sorted(self.paths)[shard[0] - 1 :: shard[1]])
        self.names = [name for name in self.paths if name in self.share]
        self.workers = workers
        self.faults: dict[str, str] = {}
        self.reused = set(self.share)

    @property
    def threads(self) -> int:
        """For each video: more than one where there are fewer videos than workers."""
        return max((self.workers or cv2.getNumberOfCPUs()) // max(len(self.share), 1), 1)

    def run(self, job: Job, show: Callable[[str, Any], None] | None = None) -> Mapping[str, Any]:
        """Do what is not done yet, and return the results, each read from disk on use.

        `show` gets each name and result in turn. `job.out` gets the videos of all shards so far.
        """
        if job.out:  # Fail now, not after hours.
            state_path(job.out, 'lock').parent.mkdir(parents=True, exist_ok=True)
        if job.output:
            remove_partials(map(job.output, self.names))
        try:
            self._work_through(job, show)
        except BaseException:
            # Part of the results is better than none, but must not replace all of an earlier run's.
            if job.out and not job.out.exists():
                with suppress(InputError, OSError):
                    self._write(job, set())
            raise
        if self.share and not self.names:
            raise InputError('none of the videos could be used')
        return self._write(job, set(self.names)) if job.out else _Results(job, self.names)

    def _work_through(self, job: Job, show: Callable[[str, Any], None] | None) -> None:
        workers = (self.workers or cv2.getNumberOfCPUs()) if job.threaded else 1
        outcomes = map_videos(lambda name: self._finish(job, name), self.names, workers, job.title)
        finished = []
        with single_threaded_opencv() if job.threaded else nullcontext(), closing(outcomes):
            for name, outcome in outcomes:
                if outcome and str(outcome) != self.faults.get(name):
                    self.faults[name] = str(outcome)
                    tqdm.write(str(outcome), sys.stderr)
                if not isinstance(outcome, InputError):
                    finished.append(name)
                    if show:
                        show(name, _Results(job, [name])[name])
        self.names = finished

    def _finish(self, job: Job, name: str) -> str | None:
        """Bring one video's result up to date, and return the video's damage."""
        place, path = job.record_path(name), self.paths[name]
        known = Provenance.read(place)
        if known and (current := self._if_current(job, name, known)):
            if current != known:  # Copied or touched files need not be read again next time.
                current.write(place)
            return current.damage
        source = fingerprint(path, known.source if known else None)
        video = job.open(name) if job.open else open_video(path)
        output, result = job.output(name) if job.output else None, None
        if not (output and not known and output.exists() and job.adopt(name, video)):
            self.reused.discard(name)
            if output:
                _release(output, known, place)
            result = job.work(name, video)
        damage = getattr(video, 'damage', None)
        Provenance(
            job.settings_digest(),
            digest(job.inputs(name)),
            os.fsencode(path.absolute()),
            source,
            fingerprint(output) if output else None,
            damage and valid_text(damage),
            encode(result),
        ).write(place)
        return damage

    def _if_current(self, job: Job, name: str, known: Provenance) -> Provenance | None:
        """The record with today's paths and stamps, if nothing that matters has changed."""
        if (known.settings, known.inputs) != (job.settings_digest(), digest(job.inputs(name))):
            return None
        output = None
        if job.output:
            if not known.output or not job.output(name).exists():
                return None
            output = fingerprint(job.output(name), known.output)
            if output.content != known.output.content:
                return None
        path = self.paths[name]
        source = fingerprint(path, known.source)
        if source.content != known.source.content:
            return None
        return replace(
            known, source_path=os.fsencode(path.absolute()), source=source, output=output
        )

    def _write(self, job: Job, finished: set[str]) -> Mapping[str, Any]:
        def is_done(name: str) -> bool:
            with suppress(InputError):
                known = Provenance.read(job.record_path(name))
                return bool(known and self._if_current(job, name, known))
            return False

        assert job.out is not None
        # Each shard looks for the others' videos under the lock, so the last to write has them all.
        with FileLock(state_path(job.out, 'lock')):
            results = _Results(job, [n for n in self.paths if n in finished or is_done(n)])
            remove_partials([job.out])
            if results:
                job.write(results)
        return results


def _release(output: Path, known: Provenance | None, place: Path) -> None:
    """Make sure that an output may be made again. Stopping midway then passes for no edit."""
    made = known and known.output
    if not output.is_dir():
        check_outputs([output])
    elif made and fingerprint(output, made).content != made.content and not overwriting():
        raise InputError(
            f'{output} has been changed since it was written. Add --overwrite to replace it.'
        )
    if known:
        replace(known, output=None).write(place)


class _Results(Mapping[str, Any]):
    def __init__(self, job: Job, names: list[str]) -> None:
        self._job, self._names = job, dict.fromkeys(names)

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        known = Provenance.read(self._job.record_path(name))
        if known is None or known.settings != self._job.settings_digest():
            raise InputError(
                f'another run has replaced the result of {name!r}; give each its --out'
            )
        return decode(known.result, self._job.result_type)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
