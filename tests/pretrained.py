"""Tiny random networks in the form of pretrained ones, and videos whose people are bright boxes."""

import json
import string

import cv2
import numpy as np
import torch

from radnet_mm.models.backbones.frozen_network import FrozenNetwork
from radnet_mm.registry import MODELS

COLOURS = dict(walk=(255, 60, 60), sit=(60, 255, 60), wave=(60, 60, 255), idle=(200, 200, 200))


@MODELS.register_module()
class BrightDetector(FrozenNetwork):
    """Finds each bright patch that is at least `least` pixels tall. It notes what it was shown."""

    def __init__(self, address='.', label='person', least=0):
        super().__init__(address)
        self.least, self.shown = least, []

    def load(self, path):
        return path

    def forward(self, images):
        self.shown += [image.shape[:2] for image in images]
        found = []
        for image in images:
            rows = cv2.connectedComponentsWithStats((image.max(2) > 150).astype(np.uint8))[2][1:]
            rows = rows[rows[:, 3] >= 2]
            scores = np.where(rows[:, 3] >= self.least, 0.95, 0.15)
            boxes = [rows[:, :2], rows[:, :2] + rows[:, 2:4]]
            found.append(np.column_stack([*boxes, scores]).astype(np.float32))
        return found


def acted(*people, width=160, height=120):
    """Frames, and each person's boxes. A person is a list of one key of `COLOURS` a frame."""
    frames = np.zeros((len(people[0]), height, width, 3), np.uint8)
    sway = (8 * np.sin(np.arange(len(frames)) / 20)).round().astype(int)[:, None] * [1, 0, 1, 0]
    boxes = [np.add([20 + 90 * n, 30, 44 + 90 * n, 90], sway) for n in range(len(people))]
    for actions, own in zip(people, boxes):
        for frame, action, (x1, y1, x2, y2) in zip(frames, actions, own):
            frame[y1:y2, x1:x2] = COLOURS.get(action, 0)
    return frames, [each.astype(np.float32) for each in boxes]


def save_processor(folder, kind):
    about = dict(image_processor_type=kind, image_mean=[0.5] * 3, image_std=[0.25] * 3)
    (folder / 'preprocessor_config.json').write_text(json.dumps(dict(about, do_normalize=True)))
    return folder


def tiny_xclip(folder):
    from tokenizers import Tokenizer, models, processors
    from transformers import PreTrainedTokenizerFast, XCLIPConfig, XCLIPModel

    vocabulary = {each: n for n, each in enumerate(['?', *string.ascii_lowercase, ' ', '<end>'])}
    letters = Tokenizer(models.BPE(vocabulary, [], unk_token='?'))
    end = '<end>', vocabulary['<end>']
    letters.post_processor = processors.TemplateProcessing('$A <end>', special_tokens=[end])
    PreTrainedTokenizerFast(tokenizer_object=letters, pad_token='?').save_pretrained(folder)
    small = dict(hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2)
    vision = dict(small, image_size=32, patch_size=16, num_frames=4)
    config = XCLIPConfig(
        text_config=dict(small, vocab_size=len(vocabulary), bos_token_id=0, eos_token_id=2),
        vision_config=vision | {f'mit_{key}': value for key, value in small.items()},
        projection_dim=16,
        prompt_layers=1,
        prompt_num_attention_heads=2,
    )
    torch.manual_seed(0)
    XCLIPModel(config).save_pretrained(folder)
    return save_processor(folder, 'VideoMAEImageProcessor')


def tiny_options(xclip, kind='TextClassifier'):
    """The settings that put these networks in a shipped config, as `--cfg-options` takes them."""
    options = ['model.detector.type=BrightDetector', f'model.detector.address={xclip}']
    options += [f'model.stages.classifier.model.address={xclip}'] * bool(kind)
    fitted = ['model.stages.classifier.channels=(16,16)', 'model.stages.refiner=None']
    return ['--cfg-options', *options, *fitted * (kind == 'FittedClassifier')]
