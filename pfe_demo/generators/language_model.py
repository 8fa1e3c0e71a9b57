"""Flan-T5 and GPT-2 as generators: tuned, untuned, with the paper's prompt or with examples."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pfe_demo.case import Explanation
from pfe_demo.common.fingerprints import DECODING_VERSION, compute_fingerprint
from pfe_demo.common.hub import ModelSpec, fetch_model
from pfe_demo.errors import PfeError
from pfe_demo.generators import prompts
from pfe_demo.generators.base import Generator, ParsedCase, ProgressCallback
from pfe_demo.generators.constraints import PATTERN_WORDS, VOCABULARY_FILE, PairConstraint, Vocabulary
from pfe_demo.generators.corpus import CORPUS, find_nearest_rows, load_training_rows
from pfe_demo.inference.runtime import Runtime
from pfe_demo.inference.speculative import DRAFT_FILE
from pfe_demo.inference.transformers_runtime import TransformersRuntime
from pfe_demo.plan.cues import extract_cues
from pfe_demo.settings import CHECKPOINTS

FORMS = {
    "": "tuned; given the plan; constrained decoding",
    "paper": "tuned; the paper's prompt and no plan; constrained decoding",
    "untuned": "as published; the paper's prompt",
    "few-shot": "as published; the plan and examples",
}
UNCONSTRAINED_DESCRIPTION = "tuned without plans; the paper's prompt"
EMPTY_OUTPUT_ERROR = "The model wrote nothing."
MAX_TOKENS = 110
UNTUNED_MAX_TOKENS = 48  # an untuned GPT-2 never stops
FEW_SHOT_COUNT = 4
BEAM_COUNT = 4

RuntimeLoader = Callable[[ModelSpec, ProgressCallback], Runtime | TransformersRuntime]


@dataclass(frozen=True)
class BaseModelConfig:
    name: str
    label: str
    hub_id: str
    revision: str | None = None
    causal: bool = False
    four_bit: bool = False  # requires a GPU


class LanguageModelGenerator(Generator):
    runtime: Runtime | TransformersRuntime

    def __init__(
        self,
        model: BaseModelConfig,
        form: str,
        adapter: Path | None,
        runtime_loader: RuntimeLoader,
        constrained: bool = False,
    ) -> None:
        self._constrained = constrained
        self.name = f"{model.name}:{form}" if form else model.name
        self.description = (
            f"{model.label}, {UNCONSTRAINED_DESCRIPTION if adapter and not self._constrained else FORMS[form]}"
        )
        self.spec = ModelSpec(model.hub_id, model.revision, adapter, model.four_bit)
        self._form, self._runtime_loader = form, runtime_loader
        # An adapter without a draft network of its own uses the one shipped for its base model.
        self._draft_paths = [adapter / DRAFT_FILE, CHECKPOINTS / model.name / DRAFT_FILE] if adapter else []
        self.uses_plan = form in ("", "few-shot")
        self._max_tokens = UNTUNED_MAX_TOKENS if form == "untuned" else MAX_TOKENS

    def load_model(self, progress: ProgressCallback) -> str:
        fingerprint_files: list[Path] = []
        if adapter := self.spec.adapter:
            fingerprint_files += sorted(adapter.glob("adapter_*"))
        if adapter and self._constrained:
            self._vocabulary = load_vocabulary(adapter / VOCABULARY_FILE, self.name)
            fingerprint_files.append(adapter / VOCABULARY_FILE)
        if self._form == "few-shot":
            self._examples = load_training_rows(CORPUS)
            fingerprint_files.append(CORPUS)
        self.runtime = self._runtime_loader(self.spec, progress)
        self._causal = self.runtime.causal
        self.prompt_template, self.precision = self._get_prompt_template(), self.runtime.precision
        draft_path = next(filter(Path.exists, self._draft_paths), None)
        if draft_path and isinstance(self.runtime, Runtime):
            self.runtime = self.runtime.copy_with_draft_model(draft_path)
        contents = [file.read_bytes() for file in fingerprint_files]
        return compute_fingerprint(
            DECODING_VERSION,
            self.name,
            self.spec.hub_id,
            get_model_version(self.spec),
            self.runtime.precision,
            *contents,
        )

    def get_skip_reason(self, pair: ParsedCase) -> str | None:
        if not pair.case.plan:
            return "There is too little to go on. Add a colour or a material."
        if not self.uses_plan and pair.case.verdict != "match":
            return prompts.MATCHES_ONLY
        return None

    def generate_batch(self, pairs: Sequence[ParsedCase]) -> list[Explanation]:
        prompt_texts = [self._build_prompt(pair) for pair in pairs]
        constraints = [self._build_constraint(prompt, pair) for prompt, pair in zip(prompt_texts, pairs, strict=True)]
        outputs = self.runtime.generate_texts(prompt_texts, max_tokens=self._max_tokens, constraints=constraints)
        return [self._finalize_output(pair, output) for pair, output in zip(pairs, outputs, strict=True)]

    def stream_explanation(self, pair: ParsedCase) -> Iterator[Explanation]:
        prompt, output = self._build_prompt(pair), ""
        for output in self.runtime.stream_text(
            prompt, max_tokens=self._max_tokens, constraint=self._build_constraint(prompt, pair)
        ):
            if text := self._extract_text(output):
                yield Explanation(self.name, text)
        yield self._finalize_output(pair, output)

    def _get_prompt_template(self) -> str:
        if self._form == "few-shot":
            return prompts.FEW_SHOT_TEMPLATE
        if self.uses_plan:
            return prompts.get_planned_template(self._causal)
        return prompts.build_paper_prompt(prompts.PLACEHOLDER_ITEMS, self._causal)

    def _build_prompt(self, pair: ParsedCase) -> str:
        case = pair.case
        if self._form == "few-shot":
            rows = find_nearest_rows(self._examples, case.plan, FEW_SHOT_COUNT)
            return prompts.build_few_shot_prompt(case.plan, [(row.plan, row.explanation) for row in rows])
        if self.uses_plan:
            return prompts.build_planned_prompt(case.plan, self._causal)
        return prompts.build_paper_prompt(case.items, self._causal)

    def _build_constraint(
        self, prompt: str, pair: ParsedCase, requires_both_garments: bool = True
    ) -> PairConstraint | None:
        if not self._constrained:
            return None
        max_sentences = len(pair.case.plan) if self.uses_plan else 1
        return build_pair_constraint(
            self._vocabulary, prompt, pair, max_sentences, not self.uses_plan, requires_both_garments
        )

    def _extract_text(self, output: str) -> str:
        """Return the first line of `output` after any generated plan."""
        if self._constrained and not self.uses_plan and prompts.AFTER_PLAN not in output:
            return ""  # the model is still generating its plan
        return output.rpartition(prompts.AFTER_PLAN)[2].strip().partition("\n")[0]

    def _finalize_output(self, pair: ParsedCase, output: str) -> Explanation:
        """Convert `output` to an explanation, dropping an incomplete last sentence.

        Retry if constrained decoding completed no sentence.
        """
        if self._constrained and "." not in self._extract_text(output):
            output = self._retry_with_beam_search(pair)
        text = self._extract_text(output)
        complete_sentences = text[: text.rfind(".") + 1]
        if not (complete_sentences if self._constrained else text):  # a constraint can end decoding mid-word
            return Explanation(self.name, error=EMPTY_OUTPUT_ERROR)
        return Explanation(self.name, complete_sentences or text)

    def _retry_with_beam_search(self, pair: ParsedCase) -> str:
        """Regenerate with beam search after greedy decoding reached a state with no allowed token: a word
        that cannot be completed, or a missing garment.

        If that also fails, retry without requiring both garments to be named.
        """
        prompt = self._build_prompt(pair)
        for requires_both_garments in (True, False):
            constraints = [self._build_constraint(prompt, pair, requires_both_garments)]
            (output,) = self.runtime.generate_texts(
                [prompt], max_tokens=self._max_tokens, beams=BEAM_COUNT, constraints=constraints
            )
            if "." in self._extract_text(output):
                break
        return output


def load_vocabulary(path: Path, generator_name: str) -> Vocabulary:
    try:
        return Vocabulary(path.read_text("utf-8").split())
    except (OSError, UnicodeError) as error:
        raise PfeError(f"The checkpoint of {generator_name} is missing or damaged: {error}") from error


def build_pair_constraint(
    vocabulary: Vocabulary,
    prompt: str,
    pair: ParsedCase,
    max_sentences: int,
    generates_plan: bool = False,
    requires_both_garments: bool = True,
) -> PairConstraint:
    if any("patterned" in extract_cues(item) for item in pair.items):
        prompt += f" {PATTERN_WORDS}"
    return PairConstraint(vocabulary, prompt, pair.case.items, max_sentences, generates_plan, requires_both_garments)


def get_model_version(spec: ModelSpec) -> object:
    """Return the commit of a hub model, or the weight files' modification times for a local directory."""
    if not Path(spec.hub_id).is_dir():
        return spec.revision or fetch_model(spec).name
    return [file.stat().st_mtime_ns for file in sorted(Path(spec.hub_id).glob("*.safetensors"))]
