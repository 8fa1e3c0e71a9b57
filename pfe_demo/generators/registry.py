"""Registry of generators by name. Each is loaded once, on first use."""

import copy
import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from pfe_demo.common.checksums import verify_checksums
from pfe_demo.common.devices import select_device
from pfe_demo.common.hub import ModelSpec, is_downloaded
from pfe_demo.errors import InputError, PfeError
from pfe_demo.generators.base import Generator, ProgressCallback
from pfe_demo.generators.baseline import BaselineGenerator
from pfe_demo.generators.baseline_card import CARD_FILE
from pfe_demo.generators.chat import CHAT, ChatGenerator
from pfe_demo.generators.constraints import VOCABULARY_FILE
from pfe_demo.generators.custom_models import CustomModel, find_trained_models, is_hub_id, parse_model_entries
from pfe_demo.generators.endpoint import NOT_CONFIGURED, is_configured
from pfe_demo.generators.guided import GUIDED, GuidedGenerator
from pfe_demo.generators.hss import HSS, PLAIN_SUFFIX, HssGenerator
from pfe_demo.generators.instruction_models import LocalInstructionModel, RemoteInstructionModel
from pfe_demo.generators.kinds import infer_generator_kind
from pfe_demo.generators.language_model import FORMS, BaseModelConfig, LanguageModelGenerator, RuntimeLoader
from pfe_demo.generators.repeat import RepeatGenerator
from pfe_demo.generators.stylist import STYLIST, StylistGenerator
from pfe_demo.generators.templated import LocalTemplatedGenerator, RemoteTemplatedGenerator
from pfe_demo.hss.index import METADATA_FILE
from pfe_demo.inference.architectures import UnsupportedArchitectureError
from pfe_demo.inference.loading import load_runtime
from pfe_demo.inference.runtime import Runtime
from pfe_demo.inference.transformers_runtime import TransformersRuntime
from pfe_demo.items.parser import Parser
from pfe_demo.settings import Settings

MODELS = {
    model.name: model
    for model in (
        BaseModelConfig(
            "flan-t5-large", "Flan-T5-large", "google/flan-t5-large", "0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a"
        ),
        BaseModelConfig(
            "flan-t5-base", "Flan-T5-base", "google/flan-t5-base", "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2"
        ),
        BaseModelConfig(
            "gpt2", "GPT-2", "openai-community/gpt2", "607a30d783dfa663caf39e06633721c8d4cfcd7e", causal=True
        ),
        BaseModelConfig("flan-t5-xl", "Flan-T5-xl in 4 bits", "google/flan-t5-xl", four_bit=True),
    )
}
DEFAULTS = (STYLIST, "flan-t5-large", "flan-t5-large:paper")
GPU_DEFAULTS = ("flan-t5-xl", "flan-t5-xl:few-shot")  # the first available one is used
RESERVED_NAMES = {*MODELS, STYLIST, CHAT, RepeatGenerator.name, "none"}
CONSTRAINT_MODEL = "flan-t5-large"  # its vocabulary constrains the generators that have a prompt template

log = logging.getLogger(__name__)


def get_trained_adapter_directory(settings: Settings, name: str) -> Path:
    """Return the directory of the user-trained adapter `name`, which overrides a shipped one."""
    return settings.trained_checkpoints / name


def build_model_generators(
    model: BaseModelConfig, settings: Settings, runtime_loader: RuntimeLoader
) -> list[LanguageModelGenerator]:
    """Return a generator for each available form of `model`, tuned forms first."""
    shipped = settings.checkpoints / model.name
    adapter = next(
        (path for path in (get_trained_adapter_directory(settings, model.name), shipped) if path.is_dir()),
        None,
    )
    tuned = _build_tuned_generators(model, adapter, runtime_loader, shipped=adapter == shipped) if adapter else []
    untuned = ["untuned"] if model.causal else ["untuned", "few-shot"]
    return tuned + [LanguageModelGenerator(model, form, None, runtime_loader) for form in untuned]


def build_guided_generators(
    models: dict[str, CustomModel], four_bit: bool, runtime_loader: RuntimeLoader, parser: Callable[[], Parser]
) -> list[GuidedGenerator]:
    """Return the form `:guided` of each of `models` that has no adapter."""
    return [
        GuidedGenerator(name, LocalInstructionModel(model, four_bit, runtime_loader), parser)
        for name, (model, adapter) in models.items()
        if not adapter
    ]


def _build_tuned_generators(
    model: BaseModelConfig, adapter: Path, runtime_loader: RuntimeLoader, shipped: bool = False
) -> list[LanguageModelGenerator]:
    """Return the generators for `adapter`.

    It has a vocabulary file only if it was trained on plans; a `shipped` adapter must have one, so its absence is
    reported on load.
    """
    trained_on_plans = shipped or (adapter / VOCABULARY_FILE).exists()
    forms = ["", "paper"] if trained_on_plans else ["paper"]
    return [
        LanguageModelGenerator(model, form, adapter, runtime_loader, constrained=trained_on_plans) for form in forms
    ]


class GeneratorRegistry:
    def __init__(self, settings: Settings, parser: Callable[[], Parser]) -> None:
        self._settings, self._parser = settings, parser
        self._runtimes: dict[ModelSpec, Runtime | TransformersRuntime] = {}
        self._fingerprints: dict[str, str] = {}
        self._locks: dict[object, threading.Lock] = defaultdict(threading.Lock)
        self._loading_messages: dict[str, str] = {}

    @cached_property
    def generators(self) -> dict[str, Generator]:
        """All generators available on this machine, by name."""
        has_gpu = select_device(self._settings.device) != "cpu"
        available: list[Generator] = [StylistGenerator()]
        for model in MODELS.values():
            if has_gpu or not model.four_bit:
                available += build_model_generators(model, self._settings, self._load_runtime)
        for custom_model in (
            find_trained_models(self._settings.trained_checkpoints, RESERVED_NAMES) | self._configured_models
        ).values():
            available += self._build_custom_generators(custom_model)
        available += build_guided_generators(self._configured_models, has_gpu, self._load_runtime, self._parser)
        if is_configured(self._settings):
            chat = ChatGenerator(self._settings)
            available += [chat, GuidedGenerator(CHAT, RemoteInstructionModel(chat.endpoint), self._parser)]
        available += [*self._find_baselines(), *self.reviewers.values(), RepeatGenerator()]
        return {generator.name: generator for generator in available}

    @cached_property
    def reviewers(self) -> dict[str, HssGenerator]:
        """The generators that review each item: two forms for each HSS checkpoint, shipped or trained."""
        roots = (self._settings.checkpoints, self._settings.trained_checkpoints)
        checkpoint_directories = [file.parent for root in roots for file in sorted(root.glob(f"*/{METADATA_FILE}"))]
        directories_by_name = {directory.name.lower(): directory for directory in checkpoint_directories}
        return {
            name + form: HssGenerator(name + form, directory, self._parser, self._settings.catalogue)
            for name, directory in directories_by_name.items()
            if infer_generator_kind(name) == "review"
            for form in ("", PLAIN_SUFFIX)
        }

    def resolve_names(self, names: str | Sequence[str] | None) -> list[str]:
        """Return validated generator names from a sequence, "a,b" or "none". If `names` is
        None, return the defaults.
        """
        if names is None:
            names = self._settings.generators
        if names is None:
            on_gpu = [name for name in GPU_DEFAULTS if name in self.generators]
            custom_names = [
                self._build_custom_generators(custom_model)[0].name for custom_model in self._configured_models.values()
            ]
            return [name for name in (*DEFAULTS, *on_gpu[:1], *custom_names, CHAT, HSS) if name in self.generators]
        requested = names.split(",") if isinstance(names, str) else names
        resolved = list(dict.fromkeys(str(name).strip().lower() for name in requested))
        resolved = [name for name in resolved if name not in ("", "none")]
        for name in resolved:
            if name not in self.generators:
                raise InputError(f"{self._explain_unavailable(name)} Choose from: {', '.join(self.generators)}.")
        return resolved

    def load_generator(self, name: str, progress: ProgressCallback) -> str:
        """Load the generator `name` if it is not loaded, and return its fingerprint."""

        def report_progress(message: str) -> None:
            self._loading_messages[name] = message
            progress(message)

        with self._locks[name]:
            if name not in self._fingerprints:
                self._loading_messages[name] = f"Loading {name}"
                try:
                    self._fingerprints[name] = self.generators[name].load_model(report_progress)
                finally:
                    del self._loading_messages[name]
        return self._fingerprints[name]

    def copy_with_template(self, name: str, template: str, constrained: bool) -> "GeneratorRegistry":
        """Return a registry with only the generator or hub model `name`, which is given `template`.

        A model that the copy loads is released with it. Raise InputError if `name` takes no prompt.
        """
        registry, base = copy.copy(self), self.generators.get(name)
        registry._runtimes, registry._fingerprints = dict(self._runtimes), {}
        vocabulary_path = self._settings.checkpoints / CONSTRAINT_MODEL / VOCABULARY_FILE if constrained else None
        arguments = (name.lower(), template, vocabulary_path)
        generator: Generator
        if isinstance(base, ChatGenerator):
            generator = RemoteTemplatedGenerator(*arguments, base.endpoint)
        elif isinstance(base, LanguageModelGenerator):
            generator = LocalTemplatedGenerator(*arguments, base.spec, registry._load_runtime)
        elif is_hub_id(name):
            generator = LocalTemplatedGenerator(*arguments, ModelSpec(name), registry._load_runtime)
        else:
            raise InputError(f"{name} takes no prompt template. Name {CHAT}, a language model or a hub model.")
        registry.generators = {generator.name: generator}
        return registry

    def is_loaded(self, name: str) -> bool:
        return name in self._fingerprints

    def needs_download(self, name: str) -> bool:
        generator = self.generators[name]
        model = generator.model if isinstance(generator, GuidedGenerator) else generator
        return isinstance(model, LanguageModelGenerator | LocalInstructionModel) and not is_downloaded(model.spec)

    def get_loading_status(self) -> str | None:
        return next(iter(self._loading_messages.copy().values()), None)

    @cached_property
    def _configured_models(self) -> dict[str, CustomModel]:
        return parse_model_entries(self._settings.models, RESERVED_NAMES)

    def _find_baselines(self) -> list[Generator]:
        """Return a generator for each PETER or PEPLER in `trained_checkpoints`, named after its directory."""
        baselines: list[Generator] = []
        for directory in sorted(file.parent for file in self._settings.trained_checkpoints.glob(f"*/{CARD_FILE}")):
            try:
                if (name := directory.name.lower()) not in RESERVED_NAMES:
                    baselines.append(BaselineGenerator(name, directory, self._settings.device))
            except PfeError as error:  # not explicitly requested, so warn and continue
                log.warning("%s", error)
        return baselines

    def _build_custom_generators(self, custom_model: CustomModel) -> list[LanguageModelGenerator]:
        model, adapter = custom_model
        if adapter:
            return _build_tuned_generators(model, adapter, self._load_runtime)
        return [LanguageModelGenerator(model, "untuned", None, self._load_runtime)]

    def _load_runtime(self, spec: ModelSpec, progress: ProgressCallback) -> Runtime | TransformersRuntime:
        """Return the cached runtime for `spec`, so that the forms of one model share weights."""
        with self._locks[spec]:
            if spec not in self._runtimes:
                settings = self._settings
                if spec.adapter:
                    verify_checksums(spec.adapter)
                try:
                    self._runtimes[spec] = load_runtime(spec, settings.cache_dir, settings.device, progress)
                except UnsupportedArchitectureError:
                    self._runtimes[spec] = TransformersRuntime(spec, settings.device)
        return self._runtimes[spec]

    def _explain_unavailable(self, name: str) -> str:
        base, _, form = name.partition(":")
        if name in (CHAT, f"{CHAT}:{GUIDED}"):
            return NOT_CONFIGURED
        if name in ("peter", "pepler"):
            return f"{name} is not trained yet; `python -m train baseline {name}` trains it."
        if not form and f"{base}:paper" in self.generators:
            return f"{base} was trained without plans, so it runs as {base}:paper."
        if base in MODELS and f"{base}:untuned" not in self.generators:
            return f"{base} needs a CUDA GPU."
        if base in MODELS and form in FORMS and base not in self.generators:
            return f"{base} has no adapter yet; `python -m train generator {base}` trains one."
        return f"There is no generator called {name[:40]!r}."
