import gzip
import json
import tarfile

import pytest

from generation.pairs.domains import link_mappings
from generation.pairs.framenet import Word, parse_word, read_framenet
from generation.pairs.metanet import read_metanet
from metaphorum.errors import InputError
from tests.paraphrase import toy


@pytest.fixture(scope="module")
def framenet(shared_data):
    return read_framenet(shared_data / "metaphor/framenet17")


@pytest.fixture(scope="module")
def metanet(shared_data):
    return read_metanet(shared_data / "metaphor/metanet")


def test_the_xml_release_reads_as_nltk_exported_it(shared_data, framenet, tmp_path):
    with tarfile.open(shared_data / "metaphor/framenet17/nltk_subset.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    release = read_framenet(tmp_path)

    assert len(release.words) == 40
    assert release.words == {frame: framenet.words[frame] for frame in release.words}
    assert release.examples == [e for e in framenet.examples if e.frame in release.words]
    assert len(release.examples) > 24_000
    for frame, near in release.neighbours.items():
        assert near == framenet.neighbours[frame] & release.words.keys()


def test_metanet_agrees_with_an_independent_export(shared_data, metanet):
    folder = shared_data / "metaphor/metanet"
    metaphors = map(json.loads, (folder / "metaphors.jsonl").read_text().splitlines())
    assert {mapping[:2] for mapping in metanet.mappings} == {
        (target, source)
        for row in metaphors
        for target in row["target_frames"]
        for source in row["source_frames"]
    }
    for row in map(json.loads, (folder / "frames.jsonl").read_text().splitlines()):
        assert metanet.parents.get(row["frame"], set()) == set(row["subcase_of"])
        assert metanet.framenet_links.get(row["frame"], set()) == set(row["framenet_frames"])
    assert Word("steer", "v") in metanet.words["Vehicular_motion"]


def test_the_papers_example_is_reached_through_its_words_and_others_through_parents(
    metanet, framenet
):
    direct, more = (link_mappings(metanet, framenet, follow_parents=on) for on in (False, True))

    assert "Nation" not in metanet.framenet_links
    assert {link.frames for link in direct if link.mapping.target == "Nation"} == {
        frozenset(["Political_locales"])
    }
    assert {link.mapping for link in direct} < {link.mapping for link in more}


def test_a_word_of_the_frame_that_the_target_inherits_is_no_source_word(tmp_path):
    (tmp_path / "metanetdata.ttl").write_text(toy.METANET.replace("lu:engine.n", "lu:run.v"))
    resources = read_metanet(tmp_path), read_framenet(toy.write_framenet(tmp_path))
    (link,) = link_mappings(*resources, follow_parents=True)
    assert {word.lemma for word in link.source_words} == {"coast", "drive", "pilot", "steer"}


@pytest.mark.parametrize(
    ("name", "word"),
    [
        ("steer.v", Word("steer", "v")),
        ("warm.adj", Word("warm", "a")),
        ("can_(container).n", Word("can", "n")),
        ("soak_up.v", None),
        ("quickly.adv", None),
    ],
)
def test_only_single_verbs_nouns_and_adjectives_are_words(name, word):
    assert parse_word(name) == word


def test_metanet_reads_alike_gzipped_or_saved_on_windows(tmp_path):
    (tmp_path / "a.ttl.gz").write_bytes(gzip.compress(toy.METANET.encode()))
    (tmp_path / "b.ttl").write_text(toy.METANET, encoding="utf-8-sig", newline="\r\n")

    assert read_metanet(tmp_path / "a.ttl.gz") == read_metanet(tmp_path / "b.ttl")
    assert [m.name for m in read_metanet(tmp_path / "b.ttl").mappings] == ["GOVERNING_IS_DRIVING"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no metaphor"),
        (b"frame,word\n", "cannot be read as Turtle"),
        (b"\xff\xfe\x00", "cannot be read as Turtle"),
        (toy.METANET[:-30].encode(), "cannot be read as Turtle"),
    ],
)
def test_a_file_that_is_not_metanet_is_refused(tmp_path, content, message):
    (tmp_path / "metanetdata.ttl").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_metanet(tmp_path)


def test_a_missing_or_damaged_framenet_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not hold FrameNet"):
        read_framenet(tmp_path)
    (toy.write_framenet(tmp_path / "fn") / "lu/lu1.xml").write_text("<lexUnit")
    with pytest.raises(InputError, match="damaged"):
        read_framenet(tmp_path)
