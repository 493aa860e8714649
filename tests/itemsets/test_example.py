import runpy
from pathlib import Path


def test_the_cross_selling_example_finds_the_planted_meals(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "cross_selling.py"))
    assert capsys.readouterr().out.splitlines()[-3:] == [
        "With pasta and milk, offer parmesan and tomatoes",
        "With beans and salsa, offer tortillas",
        "With bread, offer nothing",
    ]
