import pytest

from driftline.errors import InputError
from driftline.evalsets.compare.leaderboard import read_scores


def read(tmp_path, text):
    (tmp_path / "scores").write_text(text)
    return read_scores(tmp_path / "scores")


@pytest.mark.parametrize(
    "text",
    [
        "model,score\na,71.5\nb,60\nc,\n",
        "Rank;Model name;MMLU\n1;a;71,5 %\n2;b;60 %\n",
        '{"a": 71.5, "b": 60}',
        '[{"model": "a", "Average": 71.5, "size": 7}, {"model": "b", "Average": "60", "size": 8}]',
    ],
)
def test_scores_are_read_in_their_usual_forms(tmp_path, text):
    assert read(tmp_path, text) == {"a": 71.5, "b": 60}


def test_a_rating_with_both_marks_is_clear(tmp_path):
    assert read(tmp_path, "model;elo\na;1,234.5\nb;1.234,5\n") == {"a": 1234.5, "b": 1234.5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model,mmlu,gsm8k\na,1,2\n", "expected the columns model and score"),
        ("model,score\na,high\n", "not a plain number"),
        ('model,elo\na,"1,234"\n', "a decimal or a thousands comma"),
        ("model,score\na,1\na,2\n", "two different scores"),
    ],
)
def test_an_unclear_file_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
