"""The camera-motion rank as a plain loop over OpenCV's Farneback flow at 320 x 240."""

import cv2
import numpy as np


def plain_rank(path):
    capture = cv2.VideoCapture(str(path))
    flows, previous, count = [], None, 0
    while (frame := capture.read()[1]) is not None:
        grey = cv2.cvtColor(cv2.resize(frame, (320, 240)), cv2.COLOR_BGR2GRAY)
        if previous is not None:
            flow = cv2.calcOpticalFlowFarneback(previous, grey, None, 0.5, 3, 15, 3, 5, 1.2, 0)
            flows.append(np.hypot(flow[..., 0], flow[..., 1]).mean())
        previous, count = grey, count + 1
    return np.abs(np.diff(flows)).sum() / count
