"""Names actions that are given in words, with no training."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from radnet_mm.errors import InputError
from radnet_mm.inference.stages.naming import Naming
from radnet_mm.models.scratch import Scratch
from radnet_mm.models.stages.phrases import as_ongoing, as_words
from radnet_mm.models.stages.stage import Stage, network
from radnet_mm.registry import MODELS

MAX_CLASSES = 1000
# X-CLIP sees little of how a body moves, but the boxes show it. A phrase gains where the actor
# moves as it suggests: by how much nearer it is to one end of each of these than to the other.
_MOVEMENTS = (
    (
        ('moving along', 'moving from place to place', 'going somewhere', 'moving forward'),
        ('staying in place', 'not moving', 'staying in one spot', 'remaining still'),
    ),
    (('moving up', 'rising', 'going upward'), ('moving down', 'lowering', 'going downward')),
    (
        ('getting up', 'rising', 'straightening up', 'rising to their feet', 'upright'),
        ('getting down', 'lowering themselves', 'bending down', 'crouching', 'sinking down'),
    ),
    (
        ('moving fast', 'hurrying', 'rushing', 'dashing', 'speeding along'),
        ('moving slowly', 'keeping still', 'not moving', 'resting', 'staying in place'),
    ),
)
_TEMPLATES = ('{}', 'a person {}', 'a video of a person {}', 'someone is {}')
_NONE = (
    'a person',
    'standing still',
    'doing nothing',
    'watching',
    'a person doing something',
    'waiting',
)


@MODELS.register_module()
class TextClassifier(Naming, Stage):
    """Compares each actor with the names of the classes, and with phrases that mean "none".

    Args:
        classes: Names or phrases. Underscores and capitals part words.
        model: Config of an `XCLIP`.
        context: A crop's side, in longer sides of the area that the actor covers.
        max_frames: The length of the clips that it is given.
        background: A score is multiplied by the actor's prominence to this power. Someone far
            behind the others is mostly a bystander, whose crop shows their action.
        templates: Each name is put in each of these, as it is and with its verb in -ing.
        none: What people do who do none of the actions. Those that say a class's name are left out.
        opinions: The weights of X-CLIP's own logits, and of those of the frames' mean.
        movements: The weights of travelling, rising, straightening and hurrying.
    """

    def __init__(
        self,
        classes: Sequence[str] | None,
        model: dict,
        context: float = 1.15,
        max_frames: int = 64,
        background: float = 0.5,
        templates: Sequence[str] = _TEMPLATES,
        none: Sequence[str] = _NONE,
        opinions: Sequence[float] = (1, 0),
        movements: Sequence[float] = (12, 26, 0, 0),
    ) -> None:
        super().__init__()
        if min(context, max_frames) < 1 or background < 0 or not templates:
            raise InputError(
                f'{type(self).__name__}: context and max_frames are 1 or more, background is 0 or '
                'more, and there is at least one template'
            )
        if (np.shape(opinions), np.shape(movements)) != ((2,), (len(_MOVEMENTS),)):
            raise InputError(f'{type(self).__name__}: opinions is 2 weights, and movements is 4')
        self.opinions, self.movements = opinions, movements
        self.classes = None if classes is None else self.checked(classes)
        self.num_classes = len(classes or ())
        self.model = MODELS.build(model)
        self.context, self.max_frames, self.background = context, max_frames, background
        self.templates, self.none = templates, none
        self._phrases: dict[torch.device, tuple[Tensor, Tensor]] = Scratch()

    def checked(self, classes: Sequence[str]) -> list[str]:
        """Refuse names that words cannot tell apart."""
        if isinstance(classes, str) or not 0 < len(classes) <= MAX_CLASSES:
            raise InputError(f'The actions are a list of 1 to {MAX_CLASSES} phrases')
        seen: dict[str, str] = {}
        for name in classes:
            if not isinstance(name, str) or not any(map(str.isalnum, name)):
                raise InputError(f'The action {name!r} has no words')
            if (words := as_words(name)) in seen:
                raise InputError(f'The actions {seen[words]!r} and {name!r} are the same; drop one')
            seen[words] = name
        return list(classes)

    @property
    def clip_shape(self) -> tuple[int, int]:  # type: ignore[override]
        return self.model.clip_shape

    @property
    def affinities(self) -> np.ndarray:  # type: ignore[override]
        return self._embeddings()[1].cpu().numpy() * self.movements

    @network
    def compare(self, clips: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        seen, phrases = self.model(clips), self._embeddings()[0]
        logits = self.opinions[0] * self.model.compare(seen, phrases)
        logits = logits + self.opinions[1] * self.model.compare_frames(seen, phrases)
        return seen.frames, seen.video, logits

    def _embeddings(self) -> tuple[Tensor, Tensor]:
        """(N, D) the classes and "none", and (N, 4) how much they speak of `_MOVEMENTS`."""
        if self.classes is None:
            raise InputError(f'{type(self).__name__} was given no classes')
        if self.model.device not in self._phrases:
            forms = [(words, as_ongoing(words)) for words in map(as_words, self.classes)]
            none = [
                each for each in self.none if not any(f' {ing} ' in f' {each} ' for _, ing in forms)
            ]
            phrases = self._encoded([*forms, *zip(none)])
            ends = [
                torch.stack([normalize(self._encoded([*zip(end)])).mean(0) for end in pair])
                for pair in _MOVEMENTS
            ]
            axes = normalize(torch.stack([more - less for more, less in ends]))
            self._phrases[self.model.device] = phrases, (normalize(phrases)[:, None] * axes).sum(2)
        return self._phrases[self.model.device]

    def _encoded(self, meanings: Sequence[Sequence[str]]) -> Tensor:
        """(N, D) the mean of each meaning's wordings, in all templates."""
        groups = [
            list(
                dict.fromkeys(each.replace('{}', form) for form in forms for each in self.templates)
            )
            for forms in meanings
        ]
        encoded = self.model.encode_phrases([phrase for group in groups for phrase in group])
        parts = encoded.split([len(group) for group in groups])
        # The prompt module expects a phrase's usual length.
        return torch.stack(
            [each.norm(dim=1).mean() * normalize(normalize(each).sum(0), dim=0) for each in parts]
        )
