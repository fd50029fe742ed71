"""Run benchmarks, and print each as a Markdown table."""

import argparse
import inspect
from collections.abc import Callable

from benchmarks import automl, coverage, default, papers, scale, selection, survival, waiting
from benchmarks.cohorts import FILES, SHAPES, USUAL
from benchmarks.real import NOT_TUNED_ON
from cardio_core.processes import start_processes
from cardio_core.warm_up import load_fitting

BENCHMARKS: dict[str, Callable[..., selection.Rows]] = {
    one.__name__.replace("_", "-"): one
    for one in (
        *(selection.hybrid_paper, selection.hybrid_default, selection.boruta, selection.mrmr, papers.grid),
        *(automl.pycaret, automl.autogluon, automl.autogluon_best, default.blend_weights),
        *(waiting.first_page, waiting.example, waiting.clicks, waiting.twenty_phones, waiting.command_line),
        *(scale.second_core, scale.columns, scale.reading, scale.registry, scale.bedside, scale.reports),
        scale.estimates,
        *(default.default_accuracy, default.compact_ebm, default.points_fasterrisk, default.directions),
        *(survival.survival_peers, survival.survival_truth),
        *(coverage.external_coverage, coverage.cross_validated_coverage, coverage.risk_coverage),
        *(papers.first_paper, papers.second_paper, papers.third_paper),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"By default all of: {', '.join(BENCHMARKS)}.")
    parser.add_argument("--cohort", action="append", choices=["fujian", "uci", *FILES, *SHAPES, *NOT_TUNED_ON])
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"There is no benchmark {unknown.pop()}.")
    start_processes()  # as the dashboard and the command do
    load_fitting()
    for name in arguments.names or BENCHMARKS:
        measure = BENCHMARKS[name]
        print(f"\n## {name}\n\n{inspect.getdoc(measure)}\n")
        by_cohort = ({"Cohort": cohort} | row for cohort in arguments.cohort or USUAL for row in measure(cohort))
        for at, row in enumerate(by_cohort if inspect.signature(measure).parameters else measure()):
            for cells in ([row, ["---"] * len(row)] if at == 0 else []) + [row.values()]:
                print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
