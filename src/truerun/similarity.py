"""How alike two texts are in subject: by the sentence encoder or, without one, by their words."""

import math
import threading
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from truerun.embeddings import Encoder, EncoderUnavailableError
from truerun.text.claims import content_words

_LONGEST = 20_000  # characters that are embedded


class Similarity:
    """A function of two texts, from about 0 to 1. The encoder loads on first need. Safe to share between threads.

    `notice` is set once the encoder has proved unavailable, and is meant for the user.
    """

    def __init__(self) -> None:
        self.notice: str | None = None
        self._encoder: Encoder | None = None
        self._lock = threading.Lock()
        self._vector = lru_cache(maxsize=4096)(self._embed)

    def __call__(self, first: str, second: str) -> float:
        with self._lock:
            if self._encoder is None and self.notice is None:
                try:
                    self._encoder = Encoder()
                except EncoderUnavailableError as error:
                    self.notice = f"Texts were compared by shared words, which misses paraphrases. {error}"
            if self._encoder is not None:
                return float(self._vector(first) @ self._vector(second))
        ours, theirs = content_words(first), content_words(second)
        return len(ours & theirs) / math.sqrt(len(ours) * len(theirs) or 1)

    def _embed(self, text: str) -> NDArray[np.float32]:
        assert self._encoder is not None
        windows = self._encoder.embed_windows(text[:_LONGEST])
        mean: NDArray[np.float32] = windows.mean(axis=0)
        mean /= np.linalg.norm(mean)
        return mean
