"""Presidio's recognizers, loaded without the rest of it."""

import subprocess
import sys

import pytest

from driftline.privacy import presidio

TEXTS = ["4929184736502917", "4929184736502918", "DE89370400440532013000", "DE89370400440532013001"]
TEXTS += ["853-37-1694", "000-37-1694", "41.173.96.26", "341.173.96.26", "+44 20 7946 0958", "+44 20", ""]


@pytest.mark.parametrize("kind", ["CreditCard", "Iban", "UsSsn", "Ip", "Phone"])
def test_each_finds_what_it_finds_in_the_whole_package(kind):
    from presidio_analyzer import predefined_recognizers

    whole = getattr(predefined_recognizers, f"{kind}Recognizer")()
    expected = [[(r.start, r.end) for r in whole.analyze(t, whole.supported_entities, None)] for t in TEXTS]
    assert any(expected) and type(presidio.recognizer(f"{kind}Recognizer")) is not type(whole)
    assert [presidio.spans(f"{kind}Recognizer", text) for text in TEXTS] == expected


def test_the_whole_package_stands_in_when_a_file_has_moved():
    assert presidio.spans("UsItinRecognizer", "912-70-1234")


def test_redaction_does_not_import_spacy():
    script = f"""
import sys
from driftline.privacy import Finder
assert len(Finder().entities_in({", and ".join(TEXTS)!r})) == 5
assert not {{"spacy", "presidio_analyzer"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
