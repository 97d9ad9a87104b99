"""From paths and names to videos."""

import mimetypes
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import inf
from pathlib import Path
from unicodedata import normalize

import av
from av.stream import Disposition
from natsort import natsorted, ns

from radnet_mm.errors import InputError
from radnet_mm.video.file import VideoFile
from radnet_mm.video.folder import FrameFolder, is_image
from radnet_mm.video.opening import open_container
from radnet_mm.video.source import VideoSource

#: Files named so are videos even if they cannot be opened. FFmpeg is asked about any other.
VIDEO_SUFFIXES = (
    *('.mp4', '.avi', '.mov', '.mkv', '.webm', '.m4v', '.mpg', '.mpeg', '.ts', '.mts', '.m2ts'),
    *('.wmv', '.flv', '.ogv', '.3gp', '.mxf', '.gif', '.h264'),
)
_MEDIA_TYPES = mimetypes.MimeTypes()  # Python's own table, the same on every system.
# FFmpeg also opens single pictures, playlists and text as video.
_NOT_VIDEO_FORMATS = ('image2', '_pipe', 'hls', 'dash', 'concat', 'tty', 'bin', 'adf', 'idf')
_PROBED_BYTES = 1 << 15  # FFmpeg would search a megabyte of every file that is no video.


def open_video(path: str | os.PathLike[str], fps: float | None = None) -> VideoSource:
    """Open a video file or a folder of frames. `fps` replaces any times that it has.

    Example:
        >>> video = open_video('match.mp4')
        >>> video.read([10, 11]).shape
        (2, 720, 1280, 3)
    """
    if not (Path(path).is_dir() or Path(path).is_file()):
        raise InputError(f'{path}: no such video file or frame folder')
    video = FrameFolder(path) if Path(path).is_dir() else VideoFile(path)
    video.fps = fps
    return video


def _is_video(file: os.DirEntry[str]) -> bool:
    if file.name.lower().endswith(VIDEO_SUFFIXES):
        return True
    kind = _MEDIA_TYPES.guess_type(file.name)[0] or ''
    if is_image(file.name) or kind.startswith(('text', 'image')) or not file.is_file():
        return False
    try:
        path, options = str(Path(file).absolute()), {'formatprobesize': str(_PROBED_BYTES)}
        with open_container(path, options=options) as container:
            return not container.format.name.endswith(_NOT_VIDEO_FORMATS) and any(
                stream.codec_context
                and stream.codec_context.width
                and Disposition.attached_pic not in stream.disposition
                for stream in container.streams.video
            )
    except av.FFmpegError:
        return False


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if not entry.name.startswith('.')]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise InputError(f'{folder}: cannot be listed ({error.strerror})') from error


def _entries_by_name(folder: Path) -> dict[str, list[os.DirEntry[str]]]:
    """What each name may mean in one folder, in the order of `VIDEO_SUFFIXES`."""
    order = {suffix: index for index, suffix in enumerate(VIDEO_SUFFIXES)}
    found = defaultdict(list)
    for entry in sorted(_entries(folder), key=lambda e: order.get(Path(e).suffix.lower(), inf)):
        for name in {entry.name, entry.name if entry.is_dir() else Path(entry).stem}:
            found[normalize('NFC', name)].append(entry)  # macOS stores accents apart.
    return found


def _video_among(entries: list[os.DirEntry[str]]) -> os.DirEntry[str] | None:
    folder = next((entry for entry in entries if entry.is_dir()), None)
    file = next((entry for entry in entries if not entry.is_dir() and _is_video(entry)), None)
    # A folder beside a video of its name may as well hold its labels.
    return folder if folder and (not file or _count_images(Path(folder))) else file


def _count_images(folder: Path) -> int:
    return sum(is_image(entry.name) for entry in _entries(folder))


def locate_videos(root: str | os.PathLike[str], names: Iterable[str]) -> dict[str, Path]:
    """Find the videos that exist. A name is a path under `root`, without the extension."""
    folders: dict[str, dict[str, list[os.DirEntry[str]]]] = {}
    paths = {}
    for name in names:
        parent, _, last = name.rpartition('/')
        if parent not in folders:
            folders[parent] = _entries_by_name(Path(root, parent))
        if entry := _video_among(folders[parent].get(normalize('NFC', last), [])):
            paths[name] = Path(root, parent, entry.name)
    return paths


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    """Yield the videos under a folder. It is one itself if it holds images and nothing longer."""
    if folder.resolve() in ancestors:
        return
    entries = natsorted(_entries(folder), key=lambda entry: entry.name, alg=ns.IGNORECASE)
    found: list[Path] = []
    for entry in entries:
        if entry.is_dir():
            found += _walk(Path(entry.path), ancestors | {folder.resolve()})
        elif _is_video(entry):
            found.append(Path(entry.path))
    images = sum(is_image(entry.name) for entry in entries)
    if images and all(path.is_dir() and _count_images(path) <= images for path in found):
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
