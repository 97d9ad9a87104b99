"""Small videos and annotations for tests."""

from fractions import Fraction

import av
import cv2
import numpy as np

from radnet_mm.formats import write_tube_file
from radnet_mm.structures import Tube, TubeSet, VideoTubes
from radnet_mm.video import write_video


def texture(width, height, seed=0, grain=6):
    """A smooth random RGB picture."""
    coarse = np.random.default_rng(seed).integers(0, 256, (height // grain, width // grain, 3))
    return cv2.resize(coarse.astype(np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)


def panning(count, width=64, height=48, step=(2, 1), seed=0):
    """(count, H, W, 3) frames whose content moves by `step` pixels a frame."""
    scene = texture(width, height, seed)
    return np.stack([np.roll(scene, (t * step[1], t * step[0]), (0, 1)) for t in range(count)])


def encode(path, frames, codec='libx264', options=None, pix_fmt='yuv420p', ticks=None, turn=0):
    """Encode with PyAV alone; `ticks` are timestamps in 25ths of a second."""
    with av.open(str(path), 'w') as container:
        stream = container.add_stream(codec, rate=25, options=options or {})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt = pix_fmt
        if turn:
            stream.set_display_rotation(turn)
        for number, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(image, format='rgb24')
            frame.pts = number if ticks is None else int(ticks[number])
            frame.time_base = Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def write_frames(folder, frames):
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames, 1):
        cv2.imwrite(str(folder / f'{number:05d}.png'), frame[..., ::-1])
    return folder


def white_box(count, width=64, height=48):
    """Frames of a white box that crosses a black ground, and its (count, 4) boxes."""
    first = np.array([width // 4, height // 4, width // 2, height * 3 // 4])
    boxes = first + np.arange(count)[:, None] * [1, 0, 1, 0]
    frames = np.zeros((count, height, width, 3), np.uint8)
    for frame, (x1, y1, x2, y2) in zip(frames, boxes):
        frame[y1:y2, x1:x2] = 255
    return frames, boxes.astype(np.float32)


def white_extent(image):
    """The box around the bright pixels of a (H, W, C) image."""
    x, y, width, height = cv2.boundingRect((image[..., 0] > 127).astype(np.uint8))
    return np.array([x, y, x + width, y + height])


def write_annotations(folder, videos, classes=('a', 'b')):
    """Write `videos` as one split, and return the arguments of a `TubeDataset` over them."""
    path = folder / 'tubes.json'
    write_tube_file(TubeSet(list(classes), videos, {'train1': list(videos)}), path)
    return dict(ann_file=str(path), data_prefix=dict(video=str(folder / 'videos')))


def box_video(folder, name, count=10, width=64, height=48, label=0):
    """Write a `white_box` video, and return its annotation."""
    frames, boxes = white_box(count, width, height)
    write_video(folder / 'videos' / f'{name}.mp4', frames, 25)
    return VideoTubes(count, [Tube(label, 0, boxes)], width, height)
