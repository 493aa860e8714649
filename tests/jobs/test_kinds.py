"""A kind of job has one home, and everything else follows from its declarations."""

import json

import click
import msgspec
import numpy as np
import pytest

from hushmine.cli.job import job_options
from hushmine.errors import InputError, RefusedError
from hushmine.feedback import Feedback
from hushmine.jobs import disclosure
from hushmine.jobs.documents import from_json, to_json
from hushmine.jobs.kinds import KINDS, decode_job, kind_named
from hushmine.jobs.run import run_local
from hushmine.privacy.accounting import cost_of
from hushmine.settings import build, declared
from hushmine.sources import read_table
from tests.jobs import row_count
from tests.jobs.settings import jobs_with_one_change

ROWS = np.random.default_rng(0).normal(size=(900, 2))


def tables(rows=ROWS, members=3):
    return [read_table(part)[0] for part in np.array_split(rows, members)]


@pytest.mark.parametrize("name", [*KINDS, "count"])
def test_every_setting_of_every_kind_is_on_the_sheet_and_survives_the_wire(name, count_job):
    settings = kind_named(name).settings
    labels = {one.name: one.setting.label for one in declared(settings)}
    assert labels.keys() >= set(settings.__struct_fields__) - {"selection"}
    for field, base, changed in jobs_with_one_change(settings):
        new_lines = set(disclosure.describe(changed)) - set(disclosure.describe(base))
        assert any(line.startswith(f"{labels[field]}: ") for line in new_lines), field
        assert decode_job(msgspec.json.encode(changed)) == changed


def test_a_kind_from_outside_runs_in_a_rehearsal_and_is_stored(count_job):
    steps = []
    job = count_job(column="x0", above=0, wanted=2)
    result = run_local(job, tables(), Feedback(transcript=steps.append))
    assert result.found.rows == pytest.approx((ROWS[:, 0] > 0).sum(), abs=15)
    document = to_json(result)
    assert json.loads(document)["protection"] == {
        "kind": "noisy",
        "epsilon": 2,
        "cap": 8,
        "delta": 1e-6,
    }
    assert from_json(document) == result
    assert [step["step"] for step in steps] == ["rows above"] * 2
    assert sum(step["cost"] for step in steps) == pytest.approx(cost_of(2))
    assert disclosure.openings(job) == [row_count.ROWS_ABOVE.sentence]


def test_a_kind_cannot_open_what_its_sheet_leaves_out(count_job, monkeypatch):
    monkeypatch.setattr(row_count.Counting, "openings", lambda *_: [])
    for exact in (False, True):
        with pytest.raises(RefusedError, match="does not declare"):
            run_local(count_job(column="x0", exact=exact), tables())


@pytest.mark.parametrize(
    ("members", "settings", "kind"),
    [
        (3, {}, "noisy"),
        (3, {"exact": True}, "exact"),
        (3, {"min_cell": 1}, "exact"),
        (3, {"min_cell": 1, "epsilon": 1}, "noisy"),
        (1, {"min_cell": 1}, "exact"),
        (1, {"min_cell": 5}, "noisy"),
    ],
)
def test_which_jobs_are_noisy(count_job, members, settings, kind):
    result = run_local(count_job(column="x0", **settings), tables(members=members))
    assert result.run.protection.kind == kind
    assert kind == "noisy" or result.found.rows == len(ROWS)


def test_a_rehearsal_repeats_unless_an_epsilon_is_given(count_job):
    def noise(rows=ROWS, **settings):
        return run_local(count_job(column="x0", **settings), tables(rows)).found.rows - len(rows)

    assert noise() == noise(ROWS[::-1].copy()) == noise(protocol="rk", purpose="again")
    changed = ROWS.copy()
    changed[7, 1] += 1e-9
    others = [noise(changed), noise(min_cell=6), *(noise(epsilon=1) for _ in range(2))]
    assert len({noise(), *others}) == 5


@pytest.mark.parametrize(
    "job", [b'{"kind":"trees"}', b'{"kind":"count","column":"a","path":"/"}', b"{}", b"["]
)
def test_an_unknown_kind_or_setting_is_an_error(job, count_job):
    with pytest.raises(InputError):
        decode_job(job)


@pytest.mark.parametrize(
    "settings", [{"epsilon": 0}, {"epsilon": 21}, {"epsilon": "nan"}, {"epsilon": 1, "exact": True}]
)
def test_an_impossible_protection_is_an_error(settings, count_job):
    with pytest.raises(InputError, match="epsilon"):
        build(count_job, column="a", **settings)


@pytest.fixture
def asked(count_job, tmp_path):
    """The job that a command line and a study file make."""
    jobs = []

    @click.command("cluster")
    @job_options(count_job)
    def command(request):
        jobs.append(build(count_job, **request.settings))

    def ask(*arguments, study=None):
        if study is not None:
            (tmp_path / "study.toml").write_bytes(study.encode(errors="surrogateescape"))
            arguments = (*arguments, "--study", str(tmp_path / "study.toml"))
        command.main(arguments, standalone_mode=False)
        return jobs.pop()

    return ask


STUDY = """\ufeff
column = "age"
purpose = "Ref. 27/4"
epsilon = 2
Min_Cell = 7
where = ["age >= 18", "site in a,b"]
categorical = ["sex", "cp"]
range = { chol = [100, 600.5] }
levels = { cp = [1, 2, 3] }
log = "spend"
[cluster]
above = 0
[describe]
group-by = "sex"
"""


def test_a_study_file_says_what_the_command_line_would(asked):
    typed = asked(
        *("--column", "age", "--purpose", "Ref. 27/4", "--epsilon", "2", "--min-cell", "7"),
        *("--where", "age >= 18", "--where", "site in a,b", "--categorical", "sex,cp"),
        *("--range", "chol=100..600.5", "--levels", "cp=1,2,3", "--log", "spend", "--above", "0"),
    )
    assert asked(study=STUDY) == typed and typed.above == 0
    overruled = asked("--exact", "--where", "age < 5", "--min-cell", "9", study=STUDY)
    assert (overruled.epsilon, overruled.exact, overruled.min_cell) == (None, True, 9)
    assert len(overruled.selection.where) == 1


@pytest.mark.parametrize(
    ("study", "cause"),
    [
        ("colum = 'a'", "no option 'colum'"),
        ("exact = 'no'", "true or false"),
        ("column = ", "line 1|end of document"),
        ("column = '\udcff'", "utf-8"),
        ("where = [{ a = 1 }]", "list of values"),
        ("cluster = 3", "must be a section"),
        ("study = 'other.toml'", "no option 'study'"),
        ("where = " + "[" * 5000, "cannot be used"),
    ],
    ids=lambda value: value[:12].encode(errors="replace").decode(),
)
def test_a_mistake_in_a_study_file_is_named(asked, study, cause):
    with pytest.raises(InputError, match=cause):
        asked(study=study)


def test_a_kind_with_nothing_to_apply_is_not_taken_for_another(count_job, cli, tmp_path):
    saved, source = tmp_path / "result.json", tmp_path / "rows.csv"
    saved.write_bytes(to_json(run_local(count_job(column="x0"), tables())))
    source.write_text("x0\n1\n")
    outcome = cli("apply", saved, source)
    assert outcome.status == 2 and "result of `count`, which cannot be applied" in outcome.err
