import pytest

from driftline.config import load_config, parse_config
from driftline.config.base import secret
from driftline.errors import ConfigError

TEXT = """\
# Réglages
benchmarks:
  café:
    match: {country: no}
    evaluators:
      polite: {type: regex, pattern: "s’il vous plaît"}
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_encodings_and_line_ends_change_nothing(encoding, newline):
    config = parse_config(TEXT.replace("\n", newline).encode(encoding))
    assert config == parse_config(TEXT) and config.benchmarks["café"].match == {"country": ["no"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            TEXT.replace("match", "macth"),
            "c.yaml:4: benchmarks.café.macth: unknown key; the nearest is 'match'",
        ),
        (
            TEXT.replace("regex", "regx"),
            "c.yaml:6: benchmarks.café.evaluators.polite.type: unknown type 'regx'",
        ),
        (
            TEXT.replace("plaît", "("),
            "c.yaml:6: benchmarks.café.evaluators.polite.pattern: not a valid regular",
        ),
        (TEXT + "retention: 45\n", "c.yaml:7: retention: a duration needs a unit"),
        (TEXT + "benchmarks: {}\n", 'c.yaml:7: not valid YAML: found duplicate key "benchmarks"'),
        (
            TEXT + "    controls:\n    - gone\n",
            "c.yaml:8: benchmarks.café.controls.0: 'gone' is not under models",
        ),
        (TEXT.replace("    match", "\tmatch"), "c.yaml:4: not valid YAML: indent with spaces"),
        (TEXT.replace("    match", "\xa0\xa0\xa0\xa0match"), "c.yaml:4: not valid YAML: indent with spaces"),
        (
            TEXT.replace('"s’il vous plaît"', "“please”"),
            "c.yaml:6: benchmarks.café.evaluators.polite.pattern: use straight",
        ),
        ("retention:\xa01d\nprivacy: {}\n", "c.yaml:1: not valid YAML: a no-break space"),
        (TEXT.encode("cp1252"), "c.yaml:1: not UTF-8"),
        (TEXT + "\0", "c.yaml:7: not valid YAML"),
        (TEXT + "---\nretention: 1d\n", "c.yaml:7: not valid YAML: a second document"),
        ("models:\n  m: {model: x}\n", "c.yaml:2: models.m.base_url: this key is required"),
        ("privacy:\n  patterns:\n    ID: 'a*'\n", "c.yaml:3: privacy.patterns.ID: the pattern matches empty"),
        ("privacy:\n  ignore: [IP]\n", "c.yaml:2: privacy.ignore.0: unknown entity"),
        ("privacy:\n  phone_regions: UK\n", "c.yaml:2: privacy.phone_regions: expected a country's"),
        ("- a\n", "c.yaml:1: the top level: expected keys and values"),
        ("a: &a [*a]\n", "c.yaml"),
        ("retention: 2026-13-45\n", "c.yaml:1: retention: expected a duration"),
        ("retention: !env X\n", "c.yaml:1: retention: "),
        ("? [a]\n: b\n", "c.yaml:1: "),
    ],
)
def test_a_mistake_is_named_with_its_key_and_line(text, message):
    with pytest.raises(ConfigError) as caught:
        parse_config(text, "c.yaml")
    assert str(caught.value).startswith(message)


def test_accents_may_be_separate_characters():
    assert parse_config(TEXT.replace("é", "e\u0301")) == parse_config(TEXT)


def test_a_selector_keeps_the_spelling_of_its_numbers_and_dates():
    match = parse_config(
        "benchmarks: {b: {match: {release: [1.10, 1.4], zip: 01234, day: 2026-01-31, n: 7}}}"
    )
    assert match.benchmarks["b"].match == {
        "release": ["1.10", 1.4],
        "zip": ["01234"],
        "day": ["2026-01-31"],
        "n": [7],
    }


def test_a_key_pasted_in_place_of_its_variable_is_not_repeated():
    with pytest.raises(ConfigError) as caught:
        parse_config("models: {m: {base_url: 'http://localhost', model: m, api_key_env: sk-planted-123}}")
    assert "api_key_env" in str(caught.value) and "planted" not in str(caught.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"gone\.yaml: No such file"):
        load_config(tmp_path / "gone.yaml")


def test_a_secret_that_is_pasted_in_the_wrong_place_is_not_echoed():
    with pytest.raises(ConfigError, match="secret_env: no such environment variable is set; give"):
        secret({}, "whsec_Zq81Zq81", "notify.0.secret_env")
    with pytest.raises(ConfigError, match=r"notify.0.\(a URL\): unknown key") as raised:
        parse_config("notify: [{https://hooks.example/Zq81: }]")
    assert "Zq81" not in str(raised.value)
