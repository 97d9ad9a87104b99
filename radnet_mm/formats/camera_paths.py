"""A camera's path as text: on each line a frame, from 0, and its matrix from the frame before.

    # size 640 480
    0   1 0 0      0 1 0
    1   1 0 -6.4   0 1 7.8
    2   gap
    3   cut

A matrix has six numbers, or nine, row by row. The size is optional. A missing frame is a gap.
"""

from pathlib import Path

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.files import write_whole
from radnet_mm.formats.limits import MAX_FRAMES, MAX_PIXELS
from radnet_mm.formats.reading import PathLike, located, parse_count, parse_number, read_bytes
from radnet_mm.structures import CameraPath
from radnet_mm.video import VideoSource

SUFFIXES = ('.txt', '.csv', '.tsv')
_SPARE_FRAMES = 2


def read_camera_path(path: PathLike) -> CameraPath:
    """Read a path whose numbers are separated by spaces, tabs or commas."""
    rows: dict[int, list[float]] = {}
    cuts, size = [], None
    with located(path):
        for number, line in enumerate(read_bytes(path).decode().splitlines(), 1):
            cells = line.replace(',', ' ').split()
            with located(f'line {number}'):
                if cells[:2] == ['#', 'size']:
                    size = _parse_size(cells[2:])
                elif cells and not cells[0].startswith('#'):
                    frame = parse_count(cells[0], 'the frame', MAX_FRAMES - 1)
                    if frame in rows:
                        raise InputError(f'frame {frame} is listed twice')
                    rows[frame] = _parse_matrix(cells[1:])
                    cuts += [frame] if cells[1] == 'cut' else []
        if not rows:
            raise InputError('no line holds a frame and its matrix')
        matrices = np.full((max(rows) + 1, 9), np.nan)
        matrices[list(rows)] = list(rows.values())
        return CameraPath(matrices.reshape(-1, 3, 3), cuts, size)


def camera_file(folder: PathLike, name: str) -> Path:
    """The file in a folder that has the path of the video with this name."""
    files = [Path(folder, name + suffix) for suffix in SUFFIXES]
    if found := next(filter(Path.is_file, files), None):
        return found
    raise InputError(f'{folder}: has no camera path for {name}, such as {files[0]}')


def camera_for(video: VideoSource, path: PathLike) -> CameraPath:
    """Read a video's path, in its pixels. One that is clearly of another video is refused."""
    camera = read_camera_path(path)
    if abs(len(camera) - video.num_frames) > max(_SPARE_FRAMES, video.num_frames // 100):
        raise InputError(
            f'{path}: has {len(camera)} frames, but {video.path} has {video.num_frames}. Give a '
            "matrix for each frame; end with 'gap' on the last one if the rest is unknown."
        )
    return camera.resized(video.width, video.height)


def write_camera_path(camera: CameraPath, path: PathLike) -> None:
    """Write a path so that reading it gives the same numbers."""
    lines = [f'# size {camera.size[0]} {camera.size[1]}'] if camera.size else []
    for frame, (matrix, gap, cut) in enumerate(zip(*camera.steps())):
        rows = matrix[:2] if matrix[2].tolist() == [0, 0, 1] else matrix
        cells = ['cut'] if cut else ['gap'] if gap else rows.ravel().tolist()
        lines.append('\t'.join(map(str, [frame, *cells])))
    write_whole(path, '\n'.join(lines) + '\n')


def _parse_size(cells: list[str]) -> tuple[int, int]:
    if len(cells) != 2:
        raise InputError("give the frames' width and height, as in '# size 640 480'")
    width, height = (parse_count(cell, 'the size', MAX_PIXELS, 1) for cell in cells)
    return width, height


def _parse_matrix(cells: list[str]) -> list[float]:
    if cells in (['gap'], ['cut']):
        return [np.nan] * 9
    if len(cells) not in (6, 9):
        raise InputError(
            f"{len(cells)} values follow the frame; give a matrix of 6 or 9, or 'gap' or 'cut'"
        )
    return [*(parse_number(cell, "the matrix's value") for cell in cells), 0, 0, 1][:9]
