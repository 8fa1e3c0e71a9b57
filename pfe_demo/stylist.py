"""The pipeline: text -> items -> Stage I -> plan -> Stage II -> case."""

import copy
import logging
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

from pfe_demo.case import EXTRACTORS, Case, CaseItem, Explanation
from pfe_demo.case_builder import Query, Rationale, build_case
from pfe_demo.common.concurrency import merge_iterables
from pfe_demo.common.fingerprints import compute_fingerprint
from pfe_demo.errors import InputError, PfeError
from pfe_demo.generators.base import Generator, ParsedCase, ProgressCallback
from pfe_demo.generators.chat import CHAT, ChatGenerator
from pfe_demo.generators.explanation_cache import CacheKey, ExplanationCache, compute_case_digest
from pfe_demo.generators.kinds import GeneratorKind
from pfe_demo.generators.marks import find_marks
from pfe_demo.generators.registry import GeneratorRegistry
from pfe_demo.hss.index import Index
from pfe_demo.hss.shopper import parse_shopper
from pfe_demo.items.item import Item, ItemPair
from pfe_demo.items.occasions import OCCASIONS_FINGERPRINT, parse_occasion, resolve_occasion
from pfe_demo.items.parser import MAX_LENGTH, Parser
from pfe_demo.items.spelling import load_english_words
from pfe_demo.photos.decoding import PhotoSource, decode_photo
from pfe_demo.photos.describer import PhotoDescriber
from pfe_demo.photos.records import PhotoDescription
from pfe_demo.plan.evidence import Evidence
from pfe_demo.plan.planner import PLANNER_FINGERPRINT
from pfe_demo.plan.rendering import Tip
from pfe_demo.plan.tips import choose_tip
from pfe_demo.plan.wearable import get_pair_error, has_new_overlap
from pfe_demo.settings import Settings

if TYPE_CHECKING:
    import numpy as np

    from pfe_demo.scoring.stage_one import StageOne

GeneratorNames = str | Sequence[str] | None
GarmentOverrides = tuple[str | None, str | None]

MAX_CHUNK_SIZE = 128  # pairs per chunk; bounds memory use
FIRST_CHUNK_SIZE = 16  # small, so that the first results arrive early

log = logging.getLogger(__name__)


class Stylist:
    """Runs the pipeline. Thread-safe, and cheap to construct: each model loads on first use."""

    def __init__(self, settings: Settings | None = None, progress: ProgressCallback = log.info) -> None:
        self.settings = settings or Settings()
        self._progress = progress
        self._registry = GeneratorRegistry(self.settings, lambda: self.parser)
        self.photo_describer = PhotoDescriber(lambda: self.parser, progress)
        self._parser: Parser | None = None
        self._stage_one: StageOne | None = None
        self._scorer_failed = False
        self._get_tip = lru_cache(MAX_CHUNK_SIZE)(self._choose_tip)  # the generators of a pair share it
        self._cache = ExplanationCache()
        self._parser_lock, self._stage_one_lock = threading.Lock(), threading.Lock()

    @property
    def parser(self) -> Parser:
        with self._parser_lock:
            self._parser = self._parser or Parser(self.settings.lexicon)
        return self._parser

    @property
    def stage_one(self) -> "StageOne":
        with self._stage_one_lock:
            from pfe_demo.scoring.loading import load_stage_one

            self._stage_one = self._stage_one or load_stage_one(self.settings)
        return self._stage_one

    def list_generators(self) -> dict[str, str]:
        """Return name -> description for each generator available on this machine."""
        return {name: generator.description for name, generator in self._registry.generators.items()}

    def get_generator_kind(self, name: str) -> GeneratorKind:
        (name,) = self._registry.resolve_names([name])
        return self._registry.generators[name].kind

    def load_generator(self, name: str) -> tuple[Generator, str]:
        """Load the generator `name`. Return it with the fingerprint of its weights, prompt and decoding."""
        (name,) = self._registry.resolve_names([name])
        return self._registry.generators[name], self._registry.load_generator(name, self._progress)

    def is_generator_loaded(self, name: str) -> bool:
        return self._registry.is_loaded(name)

    def get_chat_host(self) -> str | None:
        """Return the host to which the `chat` generator sends item text, or None if it is not configured."""
        chat = self._registry.generators.get(CHAT)
        return chat.endpoint.host if isinstance(chat, ChatGenerator) else None

    def add_generator(self, generator: Generator) -> None:
        self._registry.generators[generator.name] = generator

    def copy_with_template(self, name: str, template: str, constrained: bool) -> "Stylist":
        """Return a stylist that shares the loaded models, and whose only generator is `name` given `template`."""
        stylist = copy.copy(self)
        stylist._registry = self._registry.copy_with_template(name, template, constrained)
        return stylist

    def get_default_generators(self, ready_only: bool = False) -> list[str]:
        """Return the default generator names.

        With `ready_only`, while a generator is loading, return only the loaded ones, or else the first in warm-up
        order.
        """
        names = self._registry.resolve_names(None)
        if not ready_only or self._registry.get_loading_status() is None:
            return names
        return [name for name in names if self._registry.is_loaded(name)] or self._get_warm_up_order()[:1]

    def warm_up(self) -> None:
        """Load the scorer, the spelling dictionary and the default generators.

        A generator's load error is suppressed here and reported when it is next used.
        """
        try:
            self.judge("navy blazer", "white trousers")
        except PfeError as error:  # each request retries the load and reports the error
            log.error("%s", error)
            self._scorer_failed = True
        load_english_words()  # otherwise the first misspelt word waits for it
        for name in self._get_warm_up_order():
            with suppress(Exception):
                self._registry.load_generator(name, self._progress)

    def get_loading_status(self) -> str | None:
        """Return a message naming what is downloading or loading, or None if nothing is."""
        loading = self._stage_one is None and not self._scorer_failed
        return "Loading the scorer" if loading else self._registry.get_loading_status()

    def describe(self, photo: PhotoSource) -> PhotoDescription:
        """Describe the clothing in `photo`, a path or a file's bytes. Raise InputError if it cannot be decoded."""
        return self.photo_describer.describe_image(decode_photo(photo))

    def explain(
        self,
        a: str,
        b: str,
        generators: GeneratorNames = None,
        extractor: str = EXTRACTORS[0],
        garments: GarmentOverrides = (None, None),
        shopper: str | None = None,
        occasion: str | None = None,
    ) -> Case:
        """Judge the item texts `a` and `b` for `occasion`, and explain the verdict with each of `generators`.

        `shopper` is the profile that HSS conditions on, such as "30s,fit,fabric".
        """
        names = self._registry.resolve_names(generators)
        self.check_shopper(shopper, names)
        pairs = self._judge_queries([self._parse_query(a, b, occasion, garments)], extractor)
        return self._add_explanations(pairs, names, shopper)[0]

    def explain_many(
        self,
        pairs: Iterable[Sequence[str]],
        generators: GeneratorNames = None,
        extractor: str = EXTRACTORS[0],
        shopper: str | None = None,
        occasion: str | None = None,
    ) -> Iterator[Case]:
        """Yield a case for each of `pairs`, in order. An invalid pair yields a case with `error` set.

        A pair is `(a, b)` or `(a, b, occasion)`; `occasion` serves those that have none.
        """
        names, remaining = self._registry.resolve_names(generators), iter(pairs)
        _check_extractor(extractor)
        parse_occasion(occasion)
        self.check_shopper(shopper, names)
        size = FIRST_CHUNK_SIZE
        while chunk := list(islice(remaining, size)):
            queries = [self._parse_row(row, occasion) for row in chunk]
            yield from self._add_explanations(self._judge_queries(queries, extractor), names, shopper)
            size = min(2 * size, MAX_CHUNK_SIZE)

    def predict_probabilities(
        self, pairs: Sequence[ItemPair], affinities: "np.ndarray | None" = None, occasion: str | None = None
    ) -> list[float]:
        """Return the probability that `judge` gives each of `pairs` for `occasion`.

        Pass `affinities`, shape `(len(pairs),)`, to skip the scorer's forward pass.
        """
        occasions = [resolve_occasion(occasion, pair) for pair in pairs]
        return self.stage_one.predict_probabilities(pairs, affinities, occasions)

    def embed_items(self, items: Sequence[Item]) -> "np.ndarray":
        """Return one row per item. Within a slot, a higher dot product means a more likely partner."""
        return self.stage_one.embed_items(items)

    @property
    def scoring_fingerprint(self) -> str:
        """Identifies the lexicon and Stage I's weights, which decide verdicts and embeddings."""
        return compute_fingerprint(self.parser.lexicon.fingerprint, OCCASIONS_FINGERPRINT, self.stage_one.fingerprint)

    def get_review_index(self, generator: str) -> Index:
        """Return the user and product index of the review generator `generator`."""
        return self._registry.reviewers[generator].index

    def check_shopper(self, shopper: str | None, generators: Sequence[str]) -> None:
        """Raise InputError if `shopper` is invalid for a review generator in `generators`."""
        for name in generators:
            if shopper is not None and name in self._registry.reviewers:
                parse_shopper(shopper, self.get_review_index(name))

    def judge(
        self,
        a: str,
        b: str,
        *,
        extractor: str = EXTRACTORS[0],
        garments: GarmentOverrides = (None, None),
        rationale: Rationale | None = None,
        occasion: str | None = None,
    ) -> Case:
        """Return a case without explanations.

        `garments` overrides the parser's garments, and `rationale` the extractor's selection.
        """
        return self._judge_queries([self._parse_query(a, b, occasion, garments, rationale)], extractor)[0].case

    def stream(self, case: Case, generator: str) -> Iterator[Explanation]:
        """Yield partial explanations of `case`. The last is complete, or has `note` or `error` set."""
        (name,) = self._registry.resolve_names([generator])
        pair = ParsedCase(case, self.items_of(case), parse_occasion(case.occasion))
        implementation = self._registry.generators[name]
        if note := case.error or implementation.get_skip_reason(pair):
            yield Explanation(name, note=note)
            return
        try:
            key, start = self._load_cache_key(name, pair), time.perf_counter()
            if cached := self._cache.get_explanation(key):
                yield cached
                return
            draft = Explanation(name)
            for draft in implementation.stream_explanation(pair):
                yield draft
            yield self._finalize_explanation(draft, pair, time.perf_counter() - start, key)
        except Exception as error:
            yield _build_error_explanation(name, error)

    def items_of(self, case: Case) -> tuple[Item, Item]:
        """Parse the two items of `case`, preserving any garment override."""

        def parse_item(case_item: CaseItem) -> Item:
            parsed = self.parser.parse_item(case_item.text)
            is_overridden = case_item.garment != (parsed.garment and parsed.garment.name)
            return self.parser.parse_item(case_item.text, case_item.garment) if is_overridden else parsed

        return parse_item(case.items[0]), parse_item(case.items[1])

    def _get_warm_up_order(self) -> list[str]:
        """Order the default generators: those needing no download first."""
        return sorted(self._registry.resolve_names(None), key=self._registry.needs_download)

    def _parse_query(
        self,
        a: str,
        b: str,
        occasion: str | None,
        garments: GarmentOverrides = (None, None),
        rationale: Rationale | None = None,
    ) -> Query:
        items = (self.parser.parse_item(a, garments[0]), self.parser.parse_item(b, garments[1]))
        return Query(items, resolve_occasion(occasion, items), rationale, get_pair_error(items))

    def _parse_row(self, row: Sequence[str], default_occasion: str | None) -> Query:
        """Parse a row of `explain_many`. Invalid text gives a query with `error` set."""
        a, b, *rest = row
        try:
            return self._parse_query(a, b, (rest[0] if rest else None) or default_occasion)
        except InputError as error:
            return Query((Item(str(a)[:MAX_LENGTH], None, ()), Item(str(b)[:MAX_LENGTH], None, ())), error=str(error))

    def _judge_queries(self, queries: Sequence[Query], extractor: str) -> list[ParsedCase]:
        _check_extractor(extractor)
        valid = [query for query in queries if not query.error]
        pairs, occasions = [query.items for query in valid], [query.occasion for query in valid]
        predictions = iter(self.stage_one.predict_pairs(pairs, extractor, occasions) if valid else ())
        return [
            ParsedCase(build_case(query, None if query.error else next(predictions), extractor), *query[:2])
            for query in queries
        ]

    def _add_explanations(self, pairs: list[ParsedCase], names: list[str], shopper: str | None) -> list[Case]:
        pairs = [replace(pair, case=replace(pair.case, shopper=shopper)) for pair in pairs]
        judged = {index: pair for index, pair in enumerate(pairs) if pair.case.verdict}
        runs = [map(self._run_generator, [name], [judged]) for name in names]  # lazy
        if len(judged) == 1 < len(names) and all(map(self._registry.is_loaded, names)):
            # Concurrently, so that the forms of one model share decoding steps.
            generator_outputs = [output for _, output in sorted(merge_iterables(runs))]
        else:
            generator_outputs = list(map(next, runs))
        return [
            replace(pair.case, explanations=[by_index[index] for by_index in generator_outputs if index in by_index])
            for index, pair in enumerate(pairs)
        ]

    def _run_generator(self, name: str, pairs: dict[int, ParsedCase]) -> dict[int, Explanation]:
        """Return index -> explanation from the generator `name`.

        Skipped pairs get a `note`; an exception becomes an `error` on the others.
        """
        generator = self._registry.generators[name]
        skipped = {
            i: Explanation(name, note=note) for i, pair in pairs.items() if (note := generator.get_skip_reason(pair))
        }
        pending = {index: pair for index, pair in pairs.items() if index not in skipped}
        if not pending:
            return skipped
        try:
            keys = {index: self._load_cache_key(name, pair) for index, pair in pending.items()}
            cached = {index: hit for index, key in keys.items() if (hit := self._cache.get_explanation(key))}
            missing, start = [index for index in pending if index not in cached], time.perf_counter()
            drafts = generator.generate_batch([pending[index] for index in missing]) if missing else []
            seconds = (time.perf_counter() - start) / max(1, len(missing))
            generated = {
                index: self._finalize_explanation(draft, pending[index], seconds, keys[index])
                for index, draft in zip(missing, drafts, strict=True)
            }
            return skipped | cached | generated
        except Exception as error:
            return skipped | dict.fromkeys(pending, _build_error_explanation(name, error))

    def _load_cache_key(self, name: str, pair: ParsedCase) -> CacheKey:
        """Load the generator `name`, and return the key of its explanation of `pair`."""
        generator_fingerprint = self._registry.load_generator(name, self._progress)
        fingerprint = compute_fingerprint(generator_fingerprint, PLANNER_FINGERPRINT, self.scoring_fingerprint)
        return CacheKey(name, fingerprint, compute_case_digest(pair.case))

    def _finalize_explanation(self, draft: Explanation, pair: ParsedCase, seconds: float, key: CacheKey) -> Explanation:
        """Return `draft` with its duration, fingerprint, marks and tip, and cache it."""
        marks = find_marks(draft.text, pair.items, self.parser)
        if any(sentence.support for review in draft.reviews for sentence in review.sentences):
            # The other mentions name the similar products ("wool clothes" for tweed), and are no mistake.
            marks = [mark for mark in marks if mark.item is not None]
        kind = self._registry.generators[key.generator].kind
        if kind != "review" and draft.text and not draft.tip:
            tip = self._get_tip(pair.items, pair.evidence)
            draft = replace(draft, tip=tip.text, tip_items=tip.items)
        explanation = replace(draft, seconds=round(seconds, 3), fingerprint=key.fingerprint, marks=marks)
        self._cache.store_explanation(key, explanation)
        return explanation

    def _choose_tip(self, items: ItemPair, evidence: Evidence) -> Tip:
        def is_match(texts: tuple[str, str]) -> bool:
            query = self._parse_row(texts, evidence.occasion.text if evidence.occasion else None)
            is_wearable = not query.error and not has_new_overlap(items, query.items)
            return is_wearable and self.stage_one.is_match(query.items, query.occasion)

        return choose_tip(items, evidence, is_match)


def _check_extractor(name: str) -> None:
    if name not in EXTRACTORS:
        raise InputError(f"There is no extractor called {str(name)[:40]!r}. Choose from: {', '.join(EXTRACTORS)}.")


def _build_error_explanation(name: str, error: Exception) -> Explanation:
    """Convert `error` to an explanation, so that one generator's failure does not affect the others."""
    if isinstance(error, PfeError):
        return Explanation(name, error=str(error))
    log.error("The generator %s failed", name, exc_info=error)
    return Explanation(name, error=f"This generator failed with {type(error).__name__}; the log has the details.")
