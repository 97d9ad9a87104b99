"""From paths and names to videos."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from unicodedata import normalize

from natsort import natsorted, ns

from radnet_mm.errors import InputError
from radnet_mm.video.file import VideoFile
from radnet_mm.video.folder import FrameFolder, is_image
from radnet_mm.video.source import VideoSource

VIDEO_SUFFIXES = (
    *('.mp4', '.avi', '.mov', '.mkv', '.webm', '.m4v', '.mpg', '.mpeg', '.ts', '.mts', '.m2ts'),
    *('.wmv', '.flv', '.ogv', '.3gp', '.mxf', '.gif', '.h264'),
)


def open_video(path: str | os.PathLike[str]) -> VideoSource:
    """Open a video file or a folder of frames.

    Example:
        >>> video = open_video('match.mp4')
        >>> video.read([10, 11]).shape
        (2, 720, 1280, 3)
    """
    if Path(path).is_dir():
        return FrameFolder(path)
    if not Path(path).is_file():
        raise InputError(f'{path}: no such video file or frame folder')
    return VideoFile(path)


def _is_video(name: str) -> bool:
    return name.lower().endswith(VIDEO_SUFFIXES) and not name.startswith('.')


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if not entry.name.startswith('.')]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise InputError(f'{folder}: cannot be listed ({error.strerror})') from error


def _videos_by_name(folder: Path) -> dict[str, str]:
    """What each name means in one folder: a frame folder first, then by `VIDEO_SUFFIXES`."""
    entries = _entries(folder)
    files = [Path(entry.name) for entry in entries if _is_video(entry.name)]
    files.sort(key=lambda file: VIDEO_SUFFIXES.index(file.suffix.lower()), reverse=True)
    found = {file.name: file.name for file in files}
    found |= {file.stem: file.name for file in files}
    for entry in entries:
        # A folder beside a video of its name may as well hold its labels.
        if entry.is_dir() and (entry.name not in found or _holds_frames(Path(entry.path))):
            found[entry.name] = entry.name
    # macOS stores accents apart from their letters.
    return {normalize('NFC', name): entry for name, entry in found.items()}


def _holds_frames(folder: Path) -> bool:
    return any(is_image(entry.name) for entry in _entries(folder))


def locate_videos(root: str | os.PathLike[str], names: Iterable[str]) -> dict[str, Path]:
    """Find the videos that exist. A name is a path under `root`, without the extension."""
    folders: dict[str, dict[str, str]] = {}
    paths = {}
    for name in names:
        parent, _, last = name.rpartition('/')
        if parent not in folders:
            folders[parent] = _videos_by_name(Path(root, parent))
        if entry := folders[parent].get(normalize('NFC', last)):
            paths[name] = Path(root, parent, entry)
    return paths


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    """Yield the videos under a folder. Images count as frames only where there is nothing else."""
    if folder.resolve() in ancestors:
        return
    entries = natsorted(_entries(folder), key=lambda entry: entry.name, alg=ns.IGNORECASE)
    found: list[Path] = []
    for entry in entries:
        if entry.is_dir():
            found += _walk(Path(entry.path), ancestors | {folder.resolve()})
        elif _is_video(entry.name):
            found.append(Path(entry.path))
    if not found and any(is_image(entry.name) for entry in entries):
        found = [folder]
    yield from found


def _name_of(path: Path, given: Path, known: dict[str, str]) -> str:
    folders = path.absolute().parent.parts
    last = path.absolute().name if path.is_dir() else path.stem
    for start in range(1, len(folders) + 1):
        for ending in (last, path.name):
            if name := known.get(normalize('NFC', '/'.join([*folders[start:], ending]))):
                return name
    return last if path == given else '/'.join([*path.relative_to(given).parts[:-1], last])


def find_videos(
    inputs: Iterable[str | os.PathLike[str]], known: Iterable[str] = ()
) -> dict[str, Path]:
    """Name the videos that command-line arguments mean, in natural order within each.

    An input is a video file, a frame folder, or a folder searched for both. A video found in a
    folder is named by its path under that folder, without the extension. A video whose path ends
    in one of the `known` names, such as those of annotations, gets the longest of them instead.
    """
    by_spelling = {normalize('NFC', name): name for name in known}
    videos: dict[str, Path] = {}
    for given in map(Path, inputs):
        if not given.exists():
            raise InputError(f'{given}: no such video file or folder')
        paths = list(_walk(given, frozenset())) if given.is_dir() else [given]
        if not paths:
            raise InputError(f'{given}: holds no videos and no frames')
        for path in paths:
            name = _name_of(path, given, by_spelling)
            if videos.setdefault(name, path) != path:
                raise InputError(
                    f'{videos[name]} and {path} would both be named {name!r}; rename one, '
                    'or give a folder that holds both in different subfolders'
                )
    return videos
