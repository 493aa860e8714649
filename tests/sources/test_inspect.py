from tests.sources.reading import saved


def test_a_table(tmp_path, cli):
    path = saved(tmp_path, "id;old;b;note\n1;1,5;2;x\n2;NA;3;y\n3;4,5;4;z\n")
    outcome = cli("inspect", path, "--rename", "old=a", "--exclude", "b")
    assert outcome.status == 0
    assert "skipped id (id), b (excluded), note (text)" in outcome.out
    assert "3 rows; values missing: 1 in a" in outcome.out
    assert outcome.out.split()[-5:] == ["a", "1", "1.5", "3", "4.5"]


def test_baskets_are_shown_as_text(tmp_path, cli):
    outcome = cli("inspect", saved(tmp_path, "[red]tea,\x1b[2Jjam\n[red]tea\n"))
    assert "2 baskets of 1 to 2 items" in outcome.out
    assert r"{[red]tea, \x1b[2Jjam}" in outcome.out
    assert "\x1b" not in outcome.out


def test_bad_input_and_options(tmp_path, cli):
    path = saved(tmp_path, "a,b\n1,2\n3,x\n4,5\n")
    for options, told in [
        ([], "row 3: column 'b' holds 'x'"),
        (["--rename", "a"], "OLD=NEW"),
        (["--delimiter", "::"], "one ASCII character"),
        (["--columns", "a", "--exclude", "b"], "not both"),
        (["--table", "t"], "goes with a database"),
    ]:
        outcome = cli("inspect", path, *options)
        assert (outcome.status, outcome.out) == (2, "")
        assert told in outcome.err
