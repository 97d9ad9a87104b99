"""Boxes under a moving camera."""

import numpy as np

from radnet_mm.geometry.jit import kernel

#: Of a box's side. A larger jump is the actor's own, not the detector's noise.
MAX_SMOOTHING = 0.1


@kernel
def carry_box(matrices: np.ndarray, index: int, box: tuple) -> tuple:
    """Map a box, as centre x, y, width and height, by one of (T, 3, 3) matrices.

    Its sides follow the zoom at its centre. Following its corners would inflate it under roll.
    """
    x, y, width, height = box
    a, b, c = matrices[index, 0, 0], matrices[index, 0, 1], matrices[index, 0, 2]
    d, e, f = matrices[index, 1, 0], matrices[index, 1, 1], matrices[index, 1, 2]
    g, h, i = matrices[index, 2, 0], matrices[index, 2, 1], matrices[index, 2, 2]
    scale = 1 / (g * x + h * y + i)
    x, y = (a * x + b * y + c) * scale, (d * x + e * y + f) * scale
    zoom = abs(scale) * np.sqrt(abs((a - g * x) * (e - h * y) - (b - h * x) * (d - g * y)))
    return x, y, width * zoom, height * zoom


@kernel
def centred(boxes: np.ndarray, row: int) -> tuple:
    """One row of (N, 4) corners as centre x, y, width and height, in float64."""
    x1, y1 = np.float64(boxes[row, 0]), np.float64(boxes[row, 1])
    x2, y2 = np.float64(boxes[row, 2]), np.float64(boxes[row, 3])
    return (x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1


@kernel
def cornered(box: tuple) -> tuple:
    x, y, width, height = box
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


@kernel
def carry_boxes(boxes: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Map each of (T, 4) corners by its own of (T, 3, 3) matrices."""
    carried = np.empty((len(boxes), 4))
    for row in range(len(boxes)):
        for side, value in enumerate(cornered(carry_box(matrices, row, centred(boxes, row)))):
            carried[row, side] = value
    return carried


@kernel
def fill_steadily(boxes: np.ndarray, is_known: np.ndarray, matrices: np.ndarray) -> None:
    """Fill in the unknown (T, 4) corners between known ones, on a straight line in the world.

    Args:
        matrices: (T, 3, 3) the camera's, each from the frame before.
    """
    before = -1
    for after in range(len(boxes)):
        if not is_known[after]:
            continue
        if 0 <= before < after - 1:
            box = centred(boxes, before)
            for frame in range(before + 1, after + 1):
                box = carry_box(matrices, frame, box)
            # What the camera does not explain is the actor's own motion, and is spread evenly.
            carried, box = cornered(box), centred(boxes, before)
            for frame in range(before + 1, after):
                box = carry_box(matrices, frame, box)
                fraction = (frame - before) / (after - before)
                for side, value in enumerate(cornered(box)):
                    boxes[frame, side] = value + fraction * (boxes[after, side] - carried[side])
        before = after


@kernel
def fill_tubelets(
    tubelets: np.ndarray, counts: np.ndarray, matrices: np.ndarray, size: tuple, filled: np.ndarray
) -> None:
    """Spread the (S, N, K, 4) tubelets of consecutive start frames over `filled`, (S, N, span, 4).

    Args:
        counts: (S,) how many of the N rows are real.
        matrices: (S + span - 1, 3, 3) the camera's, from the first start frame on.
        size: The frames' width and height, which no box leaves.
    """
    clip_len, span = tubelets.shape[2], filled.shape[2]
    interval = (span - 1) // (clip_len - 1)
    boxes, is_known = np.zeros((span, 4)), np.zeros(span)
    is_known[::interval] = 1
    for start in range(len(counts)):
        steps = matrices[start : start + span]
        for row in range(counts[start]):
            for k in range(clip_len):
                for side in range(4):
                    boxes[k * interval, side] = tubelets[start, row, k, side]
            fill_steadily(boxes, is_known, steps)
            for frame in range(span):
                for side in range(4):
                    filled[start, row, frame, side] = min(
                        max(boxes[frame, side], 0), size[side % 2]
                    )


@kernel
def extend_steadily(boxes: np.ndarray, start: int, stop: int, matrices: np.ndarray) -> None:
    """Carry (T, 4) corners, known from `start` to `stop`, on to both ends at their own velocity."""
    for edge, direction, count in ((start, -1, start), (stop - 1, 1, len(boxes) - stop)):
        box, own_x, own_y = centred(boxes, edge), 0.0, 0.0
        if stop - start > 1:
            later = edge + 1 if direction < 0 else edge
            seen = centred(boxes, later)
            carried = carry_box(matrices, later, centred(boxes, later - 1))
            own_x, own_y = seen[0] - carried[0], seen[1] - carried[1]
        for distance in range(1, count + 1):
            frame = edge + direction * distance
            x, y, width, height = carry_box(matrices, max(frame, frame - direction), box)
            x, y = x + own_x, y + own_y
            if direction < 0:  # One frame's motion is small, so its inverse is its opposite.
                zoom = box[2] / width if width else 1.0
                x, y, width, height = 2 * box[0] - x, 2 * box[1] - y, box[2] * zoom, box[3] * zoom
            box = x, y, width, height
            for side, value in enumerate(cornered(box)):
                boxes[frame, side] = value


@kernel
def smooth_steadily(
    boxes: np.ndarray, is_used: np.ndarray, reach: int, matrices: np.ndarray, gaps: np.ndarray
) -> None:
    """Move (T, 4) corners onto lines that are fitted to their neighbours, in the world.

    Args:
        is_used: (T,) which boxes move and are fitted. The others only follow the camera.
        reach: In frames, each way. It ends at a gap, where shake could not be told from noise.
    """
    given, shifts = boxes.copy(), np.zeros(boxes.shape)
    for frame in range(1, len(boxes)):
        carried = cornered(carry_box(matrices, frame, centred(given, frame - 1)))
        for side in range(4):
            shifts[frame, side] = carried[side] - given[frame - 1, side]
    for frame in range(len(boxes)):
        for side in range(4 if is_used[frame] else 0):
            # Weighted sums of 1, t, t t, y and t y, where y is the actor's own motion by time t.
            total, t, tt, y, ty = reach + 1.0, 0.0, 0.0, 0.0, 0.0
            for direction in (-1, 1):
                still = given[frame, side]
                for distance in range(1, reach + 1):
                    time = direction * distance
                    other, step = frame + time, frame + time + (direction < 0)
                    if not 0 <= other < len(boxes) or gaps[step]:
                        break
                    still += direction * shifts[step, side]
                    weight = (reach + 1 - distance) * is_used[other]
                    own = given[other, side] - still
                    total, t, tt = total + weight, t + weight * time, tt + weight * time * time
                    y, ty = y + weight * own, ty + weight * own * time
            if tt:
                most = MAX_SMOOTHING * abs(given[frame, side % 2 + 2] - given[frame, side % 2])
                change = (tt * y - t * ty) / (total * tt - t * t)
                boxes[frame, side] += min(max(change, -most), most)
