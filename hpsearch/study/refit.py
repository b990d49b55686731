"""One trial's configuration as a single network, trained on every tuning row."""

from hpsearch.core.errors import InputError
from hpsearch.core.network_spec import NetworkSpec
from hpsearch.core.request import Request
from hpsearch.core.trial import COMPLETE
from hpsearch.engine.network import Build
from hpsearch.model.model import Model
from hpsearch.report.network_summary import NetworkSummary
from hpsearch.report.summary import Summary
from hpsearch.tabular.drafting import NetworkDrafter
from hpsearch.tabular.single import single_network


def refit(request: Request, summary: Summary, number: int, build: Build | None) -> Model:
    """`request` says where the study's data is."""
    study, spec = summary.study, summary.study.spec
    if not (isinstance(summary, NetworkSummary) and isinstance(spec, NetworkSpec)):
        raise InputError(f"{study.name} tuned your own code, so it has no network to train")
    record = next((trial for trial in summary.trials if trial.number == number), None)
    if record is None or record.state != COMPLETE:
        known = f"trial {number} is {record.state}" if record else f"it has no trial {number}"
        raise InputError(f"{study.name}: {known}; choose a complete one from hpsearch trials")
    if spec.network and build is None:
        raise InputError(f"{study.name} has its own network; give --network {spec.network}")
    drafter = NetworkDrafter(request, build)
    if spec.differences(drafter.draft(like=spec).spec):
        raise InputError(
            f"{study.name} cannot train trial {number} again, as its data or code has changed; "
            "restore that, or export its model without --trial"
        )
    experiment = drafter.resume(spec)
    threshold = summary.verdict.get("threshold")
    return single_network(experiment.spec, experiment.dataset, record, build, threshold)
