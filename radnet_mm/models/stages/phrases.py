"""From the names of classes to the English that X-CLIP learnt from."""

import re

_WORD_BREAK = re.compile(r'[\s_]+|(?<=[a-z])(?=[A-Z])')
_SHORT_SYLLABLE = re.compile(r'(?:qu|[^aeiou])*[aeiou][^aeiouwxy]')


def as_words(name: str) -> str:
    """`ride_bike` and `RideBike` are `ride bike`."""
    return ' '.join(filter(None, _WORD_BREAK.split(name))).lower()


def as_ongoing(words: str) -> str:
    """`ride bike` is `riding bike`. Words that have such a form already stay as they are."""
    verb, *rest = words.split(' ')
    if re.search(r'[aeiouy]\w*ing\b', words) or not verb.isalpha() or verb in ('a', 'an', 'the'):
        return words
    if _SHORT_SYLLABLE.fullmatch(verb):
        verb += verb[-1]
    return ' '.join([re.sub(r'(?<=[^eo])e$', '', re.sub('ie$', 'y', verb)) + 'ing', *rest])
