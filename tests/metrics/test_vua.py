"""The sample has the corpus's markup, around sentences of our own."""

import gzip
import json

import pytest

from generation.wordlevel.corpus import read_tagged
from generation.wordlevel.vua import read_vua
from metaphorum.errors import InputError

CORPUS = """<?xml version="1.0" encoding="UTF-8"?>
<TEI xmlns="http://www.tei-c.org/ns/1.0" xmlns:vici="http://www.tei-c.org/ns/VICI">
<teiHeader><p>Not a text.</p></teiHeader>
<text><group>
<text xml:id="a1e-fragment01"><body><div1>
  <head><s n="7"><gap/></s></head>
  <p><s n="8">
    <w lemma="a" type="AT0">A </w>
    <w lemma="stone-cold" type="AJ0">
      <seg function="mrw" type="met" vici:morph="n">stone</seg>
      <seg function="mrw" type="met" vici:morph="n">-cold</seg>
    </w>
    <hi rend="it"><w lemma="fear" type="NN1">fear </w></hi>
    <w lemma="in front of" type="PRP">in front of </w>
    <w lemma="we" type="PNP">us </w>
    <w lemma="bite" type="VVD">
      <seg function="mrw" type="met" status="WIDLII">bit</seg>
    </w>
    <c type="PUN">.</c>
  </s></p>
</div1></body></text>
<text xml:id="a1j-fragment33"><body><u>
  <s n="1">
    <w lemma="like" type="PRP">lik<seg function="mFlag" type="lex"/>e </w>
    <w lemma="rain" type="NN1"><seg function="mrw" type="lit">rain</seg></w>
  </s>
  <s n="2">
    <w lemma="time" type="NN1"><seg function="mrw" type="met">Time</seg></w>
    <w lemma="fly" type="VVZ"><seg function="mrw" type="met">flies</seg></w>
    <c type="PUN">!</c>
  </s>
</u></body></text>
</group></text></TEI>
"""
HEADER = '"text id","sentence id","token id","score"\n'
SCORES = HEADER + "0,1,1,0.25\n0,1,2,0.75\n0,1,6,-0.5\n1,0,1,0.1\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "2541").mkdir()
    (tmp_path / "2541/VUAMC.xml").write_text(CORPUS)
    (tmp_path / "2541/header2541.xml").write_text("<TEI/>")
    (tmp_path / "2541/vuamc_novelty.csv").write_text(SCORES)
    return tmp_path


def marked(sentence, task):
    values = zip(sentence.tokens, getattr(sentence, task), strict=True)
    return {word: value for word, value in values if value}


def test_the_xml_gives_words_labels_and_the_usual_split(folder):
    (folder / "2541/vuamc_novelty.csv").unlink()
    first, second, third = read_tagged(folder, "metaphor")
    assert first.tokens == ["A", "stone-cold", "fear", "in", "front", "of", "us", "bit", "."]
    assert marked(first, "metaphor") == {"stone-cold": 1, "bit": 1}
    assert (second.tokens, second.metaphor) == (["like", "rain"], [0, 1])
    assert [first.split, second.split, third.split] == ["train", "test", "test"]


def test_a_score_counts_each_segment_and_a_phrase_once(folder):
    assert [marked(each, "novelty") for each in read_tagged(folder, "novelty")] == [
        {"stone-cold": 0.5, "bit": -0.5},
        {"rain": 0.1},
    ]


def test_a_miscounted_sentence_loses_all_its_scores(folder):
    (folder / "2541/vuamc_novelty.csv").write_text(SCORES + "1,1,1,0.3\n1,1,2,0.4\n")
    assert [each.tokens[0] for each in read_tagged(folder, "novelty")] == ["A", "like"]


def test_both_files_may_be_gzipped(folder):
    plain = list(read_tagged(folder, "novelty"))
    for file in list((folder / "2541").iterdir()):
        file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    assert list(read_tagged(folder / "2541/VUAMC.xml.gz", "novelty")) == plain


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("VUAMC.xml", CORPUS[:900], "Cannot read VUAMC.xml as XML"),
        ("VUAMC.xml", "<TEI/>", "holds no texts"),
        ("VUAMC.xml", None, "neither VUAMC.xml nor JSON Lines"),
        ("vuamc_novelty.csv", None, "Put Do Dinh's vuamc_novelty.csv in its folder"),
        ("vuamc_novelty.csv", HEADER + "0,1,x,0.2\n", "Row 2 of vuamc_novelty.csv"),
        ("vuamc_novelty.csv", HEADER + "0,1,0,0.2\n5,0,0,0.2\n", "Only 0 of the 2 scores"),
    ],
)
def test_a_faulty_file_is_explained(folder, name, content, message):
    file = folder / "2541" / name
    file.unlink()
    if content:
        file.write_text(content)
    with pytest.raises(InputError, match=message):
        list(read_tagged(folder, "novelty"))


def test_a_folder_of_json_lines_is_read_whole(tmp_path):
    for name in ("a", "b"):
        (tmp_path / f"{name}.jsonl").write_text(json.dumps({"tokens": [name], "metaphor": [1]}))
    assert [each.tokens for each in read_tagged(tmp_path, "metaphor")] == [["a"], ["b"]]


def test_the_published_scores_fall_on_the_words_of_another_alignment(shared_data, tmp_path):
    """The XML is rebuilt from a conversion, so only sentences without phrases can be compared."""
    source = shared_data / "metaphor" / "vua"
    lines = gzip.decompress((source / "vua_tokens_novelty.jsonl.gz").read_bytes()).splitlines()
    rows = sorted(map(json.loads, lines), key=lambda row: row["text_id"])
    texts = {}
    for row in rows:
        words = (
            f'<w><seg function="mrw">{number}</seg></w>' if label else f"<w>{number}</w>"
            for number, label in enumerate(row["metaphor"])
        )
        texts.setdefault(row["text_id"], []).append(f"<s>{''.join(words)}</s>")
    body = "".join(f'<text xml:id="{name}">{"".join(own)}</text>' for name, own in texts.items())
    corpus = tmp_path / "VUAMC.xml"
    corpus.write_text(
        f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><group>{body}</group></text></TEI>'
    )
    (tmp_path / "vuamc_novelty.csv.gz").symlink_to(source / "vuamc_novelty.csv.gz")
    ours = list(read_vua(corpus, novelty=True))
    assert [each["split"] for each in ours] == [row["split"] for row in rows]
    exact = [n for n, row in enumerate(rows) if row["alignment"] == "exact"]
    assert len(exact) > 5000
    assert [ours[n]["novelty"] for n in exact] == [rows[n]["novelty"] for n in exact]
