import os
import re
import subprocess
import sys
from collections import Counter

import pytest

from pipeline.workflow.bundled import SNAKEFILE

GROUP = {"compare": 1, "report": 1}
FITS = {"evidence": 2, "candidates": 2, **GROUP}
ONE_SUBJECT = {
    "preprocess": 1,
    "evidence": 1,
    "responses": 1,
    "surrogates": 1,
    "candidates": 2,
    "erp": 1,
    **GROUP,
}


def planned(study, **sections):
    jobs = Counter(re.findall(r"^(?:local)?rule (\w+):", study("--dry-run", **sections).stdout, re.MULTILINE))
    return {rule: count for rule, count in jobs.items() if rule != "all"}


def test_nothing_reruns_when_nothing_changed(study):
    os.utime(study.folder / "mine.py")
    assert planned(study) == {}


@pytest.mark.parametrize(
    ("sections", "jobs"),
    [
        ({"hierarchy": {"thresholds": {"class": 0.9}}}, GROUP),
        ({"report": {"dpi": 150}}, {"report": 1}),
        ({"fit": {"covariates": ["run", "regime"]}}, FITS),
        ({"regions": {"early": {"window_s": [0, 0.1]}}}, FITS),
        ({"preprocess": {"epoch_s": [-0.1, 0.2], "bad_channels": {"02": ["Cz"]}}}, ONE_SUBJECT),
        ({"data": {"bids_root": "my données"}}, {**ONE_SUBJECT, "candidates": 3}),
        (
            {"data": {"bids_root": "my données", "subjects": "02"}},
            {"surrogates": 1, "candidates": 1, "erp": 1, **GROUP},
        ),
    ],
)
def test_a_changed_setting_reruns_what_depends_on_it(study, sections, jobs):
    assert planned(study, **sections) == jobs


def test_a_changed_learner_file_reruns_the_fits(study):
    path = study.folder / "mine.py"
    path.write_text(path.read_text().replace("% 3", "% 4"))
    assert planned(study) == FITS


@pytest.mark.parametrize("pattern", ["*_events.tsv", "*_eeg.eeg"])
def test_a_file_replaced_by_an_older_one_reruns_its_subject(study, pattern):
    path = next((study.folder / "my données" / "sub-01").rglob(pattern))
    path.write_bytes(path.read_bytes()[:-1] + b" ")
    os.utime(path, (1e9, 1e9))
    assert planned(study) == ONE_SUBJECT


def test_snakemake_itself_sees_the_same_study_and_lints_clean(study):
    def snakemake(*arguments):
        command = [
            sys.executable,
            "-m",
            "snakemake",
            "-s",
            SNAKEFILE,
            "--directory",
            study.folder,
            *arguments,
        ]
        command += ["--configfile", study.folder / "study.yaml"]
        return subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True
        ).stdout

    assert "Nothing to be done" in snakemake()
    assert "good condition" in snakemake("--lint")


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"fit": {"covariates": ["regmie"]}}, "Did you mean 'regime'"),
        ({"fit": {"covariate": []}}, "Did you mean 'covariates'"),
        ({"preprocess": {"bad_channels": {"1": ["Cz"]}}}, "there is no subject '1'"),
        ({"output": "my données/results"}, "inside the data"),
        ({"output": "."}, "would replace its 'figures'"),
    ],
)
def test_a_mistake_stops_the_run_before_any_job(study, sections, message):
    (study.folder / "figures").mkdir()
    before = set(study.folder.glob("my données/*"))
    done = study(check=False, **sections)
    assert done.returncode != 0
    assert message in done.stdout
    assert "Traceback" not in done.stdout
    assert (study.output / "report.html").exists()
    assert set(study.folder.glob("my données/*")) == before
