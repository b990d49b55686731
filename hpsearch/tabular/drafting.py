"""The data and the spec that a request describes."""

import json
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from hpsearch.core import linear, presets
from hpsearch.core.config import CUSTOM_NETWORK, LEVELS, SINES, Config
from hpsearch.core.errors import InputError, unknown
from hpsearch.core.files import file_digest
from hpsearch.core.fingerprint import fingerprint
from hpsearch.core.metrics import METRICS
from hpsearch.core.network_space import NetworkSpace
from hpsearch.core.network_spec import Inputs, NetworkSpec
from hpsearch.core.portfolio import portfolio
from hpsearch.core.presets import STRONG
from hpsearch.core.request import IN_MEMORY, Request
from hpsearch.core.settings import DEFAULT_WINDOW, TASKS, Settings, parse_settings
from hpsearch.core.spec import Spec
from hpsearch.core.steering import Steering, rungs
from hpsearch.data.dataset import Dataset
from hpsearch.engine.network import Build
from hpsearch.tabular.experiment import NetworkExperiment

_GPU_WINDOW = 1024  # a GPU pays only with many trials in flight


class NetworkDrafter:
    """It loads the data once for each way of splitting it, and nearly always there is one."""

    def __init__(self, request: Request, build: Build | None) -> None:
        self._request, self._build = request, build
        self._code = fingerprint(build) if build else None
        self._datasets: dict[tuple[object, ...], Dataset] = {}

    def draft(self, like: Spec | None = None) -> NetworkExperiment:
        settings = self._request.settings
        settings = replace(settings, space=settings.space or self._usual_space)
        # A signal's columns are in order, and the user's own network may take them to be.
        keeps_order = bool(settings.network) or _is_signal(settings) or self._is_task
        if isinstance(like, NetworkSpec):
            left_out = {k: v for k, v in like.defaulted().items() if k not in settings.given}
            settings, keeps_order = parse_settings(left_out, settings), like.inputs.keeps_order
            # A probability only moves the model's threshold. Another rule ranks trials anew.
            if like.metric_rule and (settings.threshold or "0")[0].isdigit():
                settings = replace(settings, threshold=like.metric_rule)
        dataset = self._dataset(settings, keeps_order)
        spec = self._spec(settings, dataset, keeps_order)
        settings = replace(settings, threshold=self._request.settings.threshold)
        return NetworkExperiment(spec, dataset, settings, self._build)

    def resume(self, stored: Spec) -> NetworkExperiment:
        assert isinstance(stored, NetworkSpec)
        drafted = self.draft(like=stored)
        dataset, inputs, features = drafted.loaded, drafted.spec.inputs, stored.inputs.features
        # Other names for the same cells are the same study, but the old encoding cannot read them.
        if features and features != inputs.features and stored.inputs.labels == inputs.labels:
            dataset, inputs = dataset.encoded_by(features), replace(inputs, features=features)
        spec = replace(stored, inputs=inputs, code=stored.code or self._code)
        return replace(drafted, spec=spec, loaded=dataset)

    def _dataset(self, settings: Settings, keeps_order: bool) -> Dataset:
        way = settings.space, settings.seed, settings.holdout, settings.unscaled_target, keeps_order
        if (key := (*way, settings.folds, settings.numeric_loss)) not in self._datasets:
            dataset = self._datasets[key] = self._load(settings, keeps_order)
            loss = dataset.problem.loss if dataset.encoding.target.is_numeric else None
            self._datasets[*way, dataset.folds, loss] = dataset  # as a study would spell it out
        return self._datasets[key]

    def _load(self, settings: Settings, keeps_order: bool) -> Dataset:
        source = self._request.source
        if any(isinstance(table, str) and table == IN_MEMORY for table in (source, settings.test)):
            raise InputError("its data was a table in memory; give that to hpsearch.run again")
        if self._is_task:
            from hpsearch.data.tasks import load_task

            return load_task(source, settings, _is_signal(settings))
        if isinstance(source, str) and source.isalpha() and not Path(source).exists():
            raise unknown("task or file", source, TASKS)
        from hpsearch.data.tables import load_table

        return load_table(source, settings, _is_signal(settings), keeps_order)

    def _spec(self, settings: Settings, dataset: Dataset, keeps_order: bool) -> NetworkSpec:
        request, usual, preset = self._request, dataset.usual, settings.space or "core"
        if preset == STRONG and (settings.network or _is_signal(settings)):
            raise InputError("--space strong is for the built-in MLP; use --space core or wide")
        space = _space(preset, settings, dataset)
        network = CUSTOM_NETWORK if settings.network else "mlp"
        epochs = space.dimensions.get("epochs")
        steering = Steering(rungs(int(epochs.at(1.0)) if epochs else usual.epochs))
        if settings.sampler == "gp":
            steering = replace(steering, gp_candidates=256, gp_smooths=True, gp_thrift=3)
        if preset == STRONG:
            steering = replace(steering, nearly_best=presets.STRONG_NEARLY_BEST)
        is_guided = settings.sampler in ("tpe", "gp")
        starts = space.distinct(portfolio(usual)) if preset == STRONG and is_guided else ()
        features = json.loads(json.dumps(dataset.encoding.to_json()["features"]))  # as stored
        return NetworkSpec(
            inputs=Inputs(dataset.digest, keeps_order, dataset.labels_digest, features, self._file),
            kind=dataset.encoding.target.kind,
            loss=dataset.problem.loss,
            unscaled_target=settings.unscaled_target,
            holdout=settings.holdout,
            folds=dataset.folds,
            preset=preset,
            space=space.gridded() if settings.sampler == "grid" else space,
            defaults=Config(usual.epochs, usual.batch_size, network).params,
            network=request.network_name,
            code=self._code,
            sampler=settings.sampler,
            pruner=settings.pruner or ("none" if settings.sampler == "grid" else usual.pruner),
            patience=usual.patience if settings.patience is None else settings.patience,
            seed=settings.seed,
            start_from=settings.from_,
            steering=steering,
            window=_window(settings, steering),
            given=request.given,
            starts=starts,
            keeps_networks=preset == STRONG,
            metric=settings.metric,
            metric_rule=_metric_rule(settings, dataset),
        )

    @property
    def _usual_space(self) -> str:
        """A grid of the strong space's many dimensions would have no end."""
        settings = self._request.settings
        is_plain = settings.network or _is_signal(settings) or settings.sampler == "grid"
        return "core" if is_plain or self._is_task else STRONG

    @property
    def _is_task(self) -> bool:
        return isinstance(self._request.source, str) and self._request.source in TASKS

    @cached_property
    def _file(self) -> str:
        source = self._request.source
        return "" if self._is_task or not isinstance(source, str | Path) else file_digest(source)


def _space(preset: str, settings: Settings, dataset: Dataset) -> NetworkSpace:
    """Without the parts of the network that this data has no use for."""
    roles, target = dataset.problem.roles, dataset.encoding.target
    idle = (set() if len(roles.numbers) else SINES) | (set() if roles.levels else LEVELS)
    if not target.is_numeric or target.link == "log" or len(roles.linear) > linear.MOST_INPUTS:
        idle |= {"linear_path"}
    given = dict(settings.param)
    if settings.network:  # it may use these names for its own ends
        return NetworkSpace.build(presets.dimensions(preset, dataset.usual), given, own=True)
    named, given = (
        {name: dimension for name, dimension in each.items() if name not in idle}
        for each in (presets.dimensions(preset, dataset.usual), given)
    )
    return NetworkSpace.build(named, given, own=False)


def _metric_rule(settings: Settings, dataset: Dataset) -> str | None:
    is_binary = dataset.encoding.target.kind == "binary"
    if not (is_binary and settings.metric and METRICS[settings.metric].decides):
        return None
    return settings.threshold or ("f1" if settings.metric == "f1" else "0.5")


def _is_signal(settings: Settings) -> bool:
    return "conv1d" in dict(settings.param).get("network", ())


def _window(settings: Settings, steering: Steering) -> int:
    window = settings.window or (_GPU_WINDOW if settings.device == "cuda" else DEFAULT_WINDOW)
    return min(window, steering.widest_window) if settings.sampler in ("tpe", "gp") else window
