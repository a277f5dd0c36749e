"""A reader's copy of a released notebook still finds everything that it imports."""

from importlib import import_module

import pytest

from hubknn.runner.catalogue import find_notebook

IMPORTED = {
    "hubknn": """HubKNNClassifier binomial_tail_inverse compression_bound label_uncertainty
        predictive_hubness""",
    "hubknn.neighbours": "nearest",
    "hubknn.shipped": "BENCHMARK_RESULTS DATA",
    "hubknn.study.baselines": "Full",
    "hubknn.study.bound_plots": "plot_bound_curves plot_roles plot_tail_inversion",
    "hubknn.study.certificates": """RADIUS after_feature_selection noisy_disc on_known_distribution
        on_real_sets true_error""",
    "hubknn.study.comparison": "compare differences mean_ranks per_set rivals_ahead summary",
    "hubknn.study.cost_plots": "plot_growth plot_ratios",
    "hubknn.study.datasets": "SMALL_SUITE load",
    "hubknn.study.experiments": "METHODS make_methods recorded run",
    "hubknn.study.figures": "Figures",
    "hubknn.study.output": "output_dir require",
    "hubknn.study.plots": """as_table plot_history plot_images plot_neighbour_arrows plot_scores
        plot_selection""",
    "hubknn.study.result_plots": """plot_accuracy_against_size plot_claims plot_compression_curve
        plot_coverage plot_differences plot_named_points plot_ranks plot_slack plot_sweep
        plot_sweep_gains""",
    "hubknn.study.sliders": "Explorer",
    "hubknn.study.toys": "PROBLEMS make_problem",
    "hubknn.tables.analysis": "Analysis",
    "hubknn.tables.plots": "plot_size_curve plot_view view",
    "hubknn.tables.table": "read_table",
    "hubknn.tables.writing": "check_not_input write_condensed",
}
NOTEBOOKS = """00_start_here 01_predictive_hubs 02_selection 03_compression_bound 04_benchmark
    05_when_it_helps 06_certificates 07_speed_and_storage 08_your_data"""


@pytest.mark.parametrize("module", IMPORTED)
def test_the_imports_of_the_released_notebooks_resolve(module):
    found = dir(import_module(module))
    assert [name for name in IMPORTED[module].split() if name not in found] == []


@pytest.mark.parametrize("name", NOTEBOOKS.split())
def test_a_released_notebook_keeps_its_name_and_number(name):
    assert {find_notebook(key).stem for key in (name, *name.split("_", 1))} == {name}
