"""X-CLIP (Ni et al., 2022) whole: it compares clips with phrases."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from radnet_mm.errors import InputError
from radnet_mm.models.backbones.frozen_network import FrozenNetwork, compute_in, detach_from_file
from radnet_mm.registry import MODELS

_PHRASES_AT_ONCE = 64


class ClipFeatures(NamedTuple):
    """What X-CLIP makes of B clips."""

    frames: Tensor  # (B, T, C) each frame's class token
    video: Tensor  # (B, D) of length 1, to compare with phrases
    patches: Tensor  # (B, P, D) what the prompt module adapts the phrases to


@MODELS.register_module()
class XCLIP(FrozenNetwork):
    """An X-CLIP of `transformers`, with its text tower and its prompt module."""

    def load(self, path: Path) -> tuple[Any, Any, Any]:
        from transformers import AutoTokenizer, XCLIPModel

        model = self.from_pretrained(XCLIPModel, path)
        with self.reading():
            tokenizer = AutoTokenizer.from_pretrained(path, trust_remote_code=False)
        model.vision_model.to(self.dtype)
        for part in (model.text_model, model.prompts_generator):
            for layer in part.modules():
                if type(layer) is nn.Linear:
                    compute_in(layer, self.dtype)
        if self.dtype != torch.float32:
            words = model.text_model.embeddings.token_embedding.half()  # Spares 50 MB.
            words.register_forward_hook(lambda _, inputs, output: output.float())
            detach_from_file(model)
        about = json.loads((path / 'preprocessor_config.json').read_bytes())
        colours = 255 * torch.tensor([about['image_mean'], about['image_std']], device=self.device)
        return model, tokenizer, colours

    @property
    def clip_shape(self) -> tuple[int, int]:
        """The frames of a clip, and their side in pixels."""
        config = self.network[0].config.vision_config
        return config.num_frames, config.image_size

    def forward(self, clips: np.ndarray | Tensor) -> ClipFeatures:
        """Encode (B, T, H, W, 3) RGB clips of `clip_shape`."""
        pixels = clips if isinstance(clips, Tensor) else torch.from_numpy(clips)
        return ClipFeatures(*self.replayed(self._encode, pixels.to(self.device)))

    def _encode(self, clips: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        model, _, colours = self.network
        pixels = clips.flatten(0, 1)
        mean, deviation = colours.repeat(1, pixels.shape[2])
        pixels = ((pixels.flatten(2) - mean) / deviation).to(self.dtype).view(pixels.shape)
        seen = model.vision_model(pixel_values=pixels.permute(0, 3, 1, 2))
        frames = seen.pooler_output.float().unflatten(0, clips.shape[:2])
        video = model.mit(model.visual_projection(frames), return_dict=True).pooler_output
        patches = model.prompts_visual_layernorm(seen.last_hidden_state[:, 1:].float())
        patches = patches.unflatten(0, clips.shape[:2]).mean(1) @ model.prompts_visual_projection
        return frames, normalize(video, dim=1), patches

    def encode_phrases(self, phrases: Sequence[str]) -> Tensor:
        """Return their (N, D) embeddings."""
        model, tokenizer, _ = self.network
        embeddings = []
        for first in range(0, len(phrases), _PHRASES_AT_ONCE):
            some = list(phrases[first : first + _PHRASES_AT_ONCE])
            tokens = tokenizer(some, padding=True, return_tensors='pt').to(self.device)
            lengths = tokens.attention_mask.sum(1)
            if lengths.max() > (most := model.config.text_config.max_position_embeddings):
                raise InputError(
                    f'The phrase {some[lengths.argmax()][:40]!r}... has more than the {most} '
                    'tokens that X-CLIP reads; use a few words'
                )
            with self.running():
                read = model.text_model(tokens.input_ids, tokens.attention_mask)
                embeddings.append(model.text_projection(read.pooler_output))
        return torch.cat(embeddings)

    def compare_frames(self, clips: ClipFeatures, phrases: Tensor) -> Tensor:
        """As `compare`, by the mean of the frames and with no prompts. It errs in other places."""
        model = self.network[0]
        with self.running():
            seen = normalize(model.visual_projection(clips.frames.mean(1)), dim=1)
            return model.logit_scale.exp() * (normalize(phrases) * seen[:, None]).sum(2)

    def compare(self, clips: ClipFeatures, phrases: Tensor) -> Tensor:
        """The (B, N) logits of B clips and (N, D) embeddings of phrases."""
        model = self.network[0]
        with self.running():
            phrases = phrases.expand(clips.video.shape[0], -1, -1)
            prompted = normalize(phrases + model.prompts_generator(phrases, clips.patches), dim=2)
            return model.logit_scale.exp() * (prompted * clips.video[:, None]).sum(2)
