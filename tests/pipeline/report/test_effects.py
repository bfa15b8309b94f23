import numpy as np
import pytest


def test_an_effect_gets_a_card_with_its_verdict_model_and_size(learning):
    (card,), (effect,) = learning.document.cards, learning.effects.itertuples()
    assert card.heading == f"Effect 1: {1000 * effect.peak_s:.0f} ms, learns from the sequence"
    assert card.verdict.endswith("The best model is DC-TP1-PS.")
    assert learning.findings()[0] == card.verdict
    assert "predictive surprise about first-order transition probabilities" in card.facts["Model"]
    assert card.facts["Size"].startswith(f"{effect.slope:.3g} µV for each SD of DC-TP1-PS")
    course = learning.figure("effect-1").table.query("panel == 'time course'")
    assert course.slope.max() == pytest.approx(1, abs=0.15)
    assert course.time_s[course.slope.idxmax()] == pytest.approx(0.15, abs=0.011)
    assert any(
        line.startswith("In the region early") and "95% interval" in line for line in learning.findings()
    )


def test_with_nothing_found_the_card_says_what_was_ruled_out_and_no_pale_map_is_drawn(analysed, tmp_path):
    results = analysed(0)
    (card,) = results.document.cards
    assert card.verdict.startswith("No evidence of learning")
    assert "80% power" in card.facts["Ruled out"]
    results.write_report(tmp_path)
    assert not {"comparisons", "readouts"} & {path.stem for path in (tmp_path / "figures").iterdir()}
    assert len(results.figure("readouts").table)


def test_one_subject_s_reaction_times_are_reported_in_their_own_terms(analysed):
    results = analysed(1.0, shape=(), n_subjects=1)
    (card,) = results.document.cards
    assert "ms for each SD" in card.facts["Size"]
    text = " ".join([results.document.title, *results.findings(), *results.document.methods])
    assert sum("This subject only" in line for line in results.findings()) == 1
    for absent in ("EEG", "µV", " 0 ms", "random-effects", "Snakemake", "Epochs ran", " at value"):
        assert absent not in text
    for name in results.figures:
        assert len(results.figure(name).table), name


def test_results_in_memory_write_a_report_and_show_themselves(learning, tmp_path):
    page = learning.write_report(tmp_path).read_text(encoding="utf-8")
    assert page.index('class="card"') < page.index("<details")
    assert " open>" not in page
    assert (tmp_path / "findings.txt").read_text(encoding="utf-8").splitlines() == learning.findings()
    assert learning.findings()[0] in learning._repr_html_()
    drawing = learning.figure("effect-1-models")
    assert drawing._repr_png_()[0][1:4] == drawing.figure._repr_png_()[0][1:4] == b"PNG"
    assert np.isfinite(drawing.table.log_bayes_factor).any()


@pytest.mark.parametrize(("shape", "lacking"), [((1, 30), 0), ((4, 30), 5), ((3, 1), 0)])
def test_any_cells_are_drawn(analysed, shape, lacking):
    results = analysed(1.0 if shape[1] > 1 else 0, shape=shape, lacking=lacking)
    for name, figure in results.document.figures.items():
        assert name.startswith(("learners", "sequences")) or len(figure.draw().table), name
    assert "nan" not in " ".join(results.findings()).split()
    if lacking:
        assert "who had it (at least 3)" in " ".join(results.document.methods)
