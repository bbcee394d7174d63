import pytest

import gerfjax
from gerfjax.reading.manifest import read_manifest

CLEAN = "path,subject,role,fps\n{0}/001/w1,007,gallery,25.0\n{0}/001/w2,007,probe,\n"
SAVED = {
    "semicolons": lambda text: text.replace(",", ";").replace("25.0", "25,0"),
    "tabs": lambda text: text.replace(",", "\t"),
    "excel": lambda text: "\ufeffsep=,\r\n" + text.replace("\n", ",,\r\n") + ",,,\r\n",
    "title": lambda text: "Walks of spring\n\n" + text,
    "letter_case": lambda text: text.replace("path,subject,role", " Path , SUBJECT,Role").replace(
        "probe", "Probe"
    ),
    "backslashes": lambda text: text.replace("/w", "\\w"),
}


def read(tmp_path, text):
    (tmp_path / "walks.csv").write_text(text, encoding="utf-8", newline="")
    return read_manifest(tmp_path / "walks.csv", 25).recordings


@pytest.mark.parametrize("way", SAVED)
def test_as_spreadsheets_save_it(tree, tmp_path, way):
    clean, saved = (
        read(tmp_path, text) for text in (CLEAN.format(tree), SAVED[way](CLEAN.format(tree)))
    )
    assert [one[:2] for one in saved] == [one[:2] for one in clean]
    assert saved[0].label.subject == "007"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("subject", "who", "no header"),
        ("w2", "w9", "line 3.*no such file"),
        ("007,probe", ",probe", "line 3: the subject is empty"),
        ("probe", "prob", "Did you mean 'probe'"),
        ("probe", "", "no role"),
        ("25.0", "fast", "line 2: fps is 'fast'"),
        ("007,probe", "7,probe", "one subject"),
        ("25.0", "25,0", "more cells than columns"),
        ("007,probe", '"007,probe', "not valid CSV"),
    ],
)
def test_a_mistake_is_named_with_its_line(tree, tmp_path, old, new, message):
    with pytest.raises(gerfjax.GerfjaxError, match=message):
        read(tmp_path, CLEAN.replace(old, new).format(tree))


def test_first_last_and_fps(tree, tmp_path):
    (one,) = read(tmp_path, f"path,subject,first,last,fps\n{tree}/001/w1,a,5,34,50\n")
    clip = one.load()
    assert (clip.numbers.tolist(), clip.fps) == (list(range(5, 35)), 50)
