"""The plain loop: DETR on every frame, BoT-SORT, and X-CLIP on each track."""

from collections import defaultdict

import numpy as np
import torch
from supervision import Detections
from trackers import BoTSORTTracker
from transformers import AutoImageProcessor, AutoModel, AutoModelForObjectDetection, AutoProcessor

from radnet_mm.geometry.interpolation import interpolate_boxes
from radnet_mm.structures import Tube

_CLIP_FRAMES = 64


class PlainLoop:
    """Takes the folders of both networks. `size` replaces the detector's own height and width."""

    def __init__(self, detector, xclip, phrases, size=None):
        self.detector = AutoModelForObjectDetection.from_pretrained(detector).eval()
        self.images = AutoImageProcessor.from_pretrained(detector)
        self.xclip = AutoModel.from_pretrained(xclip).eval()
        self.clips = AutoProcessor.from_pretrained(xclip)
        self.text = self.clips.tokenizer(phrases, padding=True, return_tensors='pt')
        self.resizing = dict(size=dict(height=size[0], width=size[1])) if size else {}

    @torch.no_grad()
    def people(self, frame):
        outputs = self.detector(**self.images(frame, return_tensors='pt', **self.resizing))
        (found,) = self.images.post_process_object_detection(outputs, 0.1, [frame.shape[:2]])
        is_person = found['labels'] == self.detector.config.label2id['person']
        boxes, scores = (found[key][is_person].numpy() for key in ('boxes', 'scores'))
        return Detections(boxes, confidence=scores)

    def __call__(self, video):
        frames, tracks = list(video.frames()), defaultdict(list)
        tracker = BoTSORTTracker(frame_rate=video.fps)
        for number, frame in enumerate(frames):
            found = tracker.update(self.people(frame), frame)
            for who, score, box in zip(found.tracker_id, found.confidence, found.xyxy):
                if who >= 0:
                    tracks[int(who)].append([number, score, *box])
        tubes = []
        for who, rows in tracks.items():
            numbers, scores, boxes = np.split(np.array(rows), [1, 2], axis=1)
            span = np.arange(int(numbers[0, 0]), int(numbers[-1, 0]) + 1)
            boxes = interpolate_boxes(numbers[:, 0], boxes, span)
            parts = np.array_split(np.arange(len(span)), -(-len(span) // _CLIP_FRAMES))
            opinions = [
                self.actions([frames[n] for n in span[each]], boxes[each]) for each in parts
            ]
            for label, share in enumerate(np.mean(opinions, 0)):
                tubes.append(Tube(label, int(span[0]), boxes, float(share * scores.mean()), who))
        return video.with_tubes(tubes)

    @torch.no_grad()
    def actions(self, frames, boxes):
        low, high = boxes[:, :2].min(0), boxes[:, 2:].max(0)
        centre, reach = (low + high) / 2, max(0.6 * (high - low).max(), 8)
        (x1, y1), (x2, y2) = (centre - reach).clip(0).astype(int), (centre + reach).astype(int)
        picks = np.linspace(0, len(frames) - 1, 8).round().astype(int)
        clip = self.clips.image_processor(
            [frames[n][y1:y2, x1:x2] for n in picks], return_tensors='pt'
        )
        return self.xclip(**self.text, **clip).logits_per_video[0].softmax(0).numpy()
