"""A language model whose file is parsed only if the cache lacks something that is made from it."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

import msgspec

from bridge.runtime.cache import ByteCache, cached, code_version
from lexicons import InputError, NgramModel
from lexicons.arrays import Records
from lexicons.caching import digest
from lexicons.lm.grammar import LanguageModel, LanguageModelLike, as_language_model

_SUMMARIES = ByteCache("vocabularies", most_bytes=10**8)


class Summary(msgspec.Struct):
    vocabulary: list[str]
    ngrams: list[int]  # of each order; none unless it is an n-gram model


class LazyModel:
    def __init__(
        self,
        source: LanguageModelLike,
        read: Callable[[LanguageModelLike], LanguageModel] = as_language_model,
    ) -> None:
        self._source, self._read, self._key = source, read, None
        if not isinstance(source, LanguageModel):
            if not Path(source).is_file():
                raise InputError.at(source, None, "no such file")
            with Path(source).open("rb") as file:
                content = hashlib.file_digest(file, "sha256").digest()
            self._key = [content, "".join(Path(source).suffixes).encode(), code_version().encode()]

    @classmethod
    def of(cls, source: "LanguageModelLike | LazyModel") -> "LazyModel":
        return source if isinstance(source, LazyModel) else cls(source)

    @cached_property
    def model(self) -> LanguageModel:
        return self._read(self._source)

    @cached_property
    def summary(self) -> Summary:
        def summarise() -> Summary:
            orders = self.model.orders if isinstance(self.model, NgramModel) else []
            return Summary(list(self.model.vocabulary), [len(ngrams.cost) for ngrams in orders])

        if not self._key:
            return summarise()
        stored = _SUMMARIES.get(digest(self._key), lambda: msgspec.json.encode(summarise()))
        return msgspec.json.decode(stored, type=Summary)

    def derived(
        self, ingredients: Iterable[bytes], make: Callable[[LanguageModel], dict[str, Records]]
    ) -> dict[str, Records]:
        """What `make` gives, which may depend only on the model and the `ingredients`."""
        if not self._key:
            return make(self.model)
        return cached(digest([*self._key, *ingredients]), lambda: make(self.model))
