"""When a file's text is taken for one that is stored."""

import pytest

from annotation.reports.from_files import study_of_file
from annotation.rounds.models import Judgment
from metaphorum.corpora.models import Output
from metaphorum.errors import InputError
from metaphorum.tables import ReadOptions


def test_an_input_with_another_number_is_another_item(bring):
    bring("items", "text\nIt is -5 .\nIt is 1.5 .\n")
    imported = bring("outputs", "input,system,output\nIt is 5.,a,new\nIt is 1.5.,a,known\n")
    stored = dict(Output.objects.values_list("text", "item__text"))
    assert stored == {"new": "It is 5.", "known": "It is 1.5 ."}
    assert any("keep their stored text" in note for note in imported.reading.notes)
    with pytest.raises(InputError, match="reads"):
        bring("outputs", "item,input,system,output\n1,It is 5 .,b,wrong\n")


def test_an_exact_input_is_preferred_to_one_with_other_indentation(bring):
    bring("items", 'item,text\n1,return x\n2,"    return x"\n')
    bring("outputs", "input,system,output\n    return x,a,indented\n")
    assert Output.objects.get().item.text == "    return x"


def test_a_rated_output_may_be_detokenised_but_not_repunctuated(bring):
    bring("outputs", 'item,input,system,output\n1,Eat,a,"Let \'s eat , Grandma !"\n')
    ratings = 'item,system,annotator,output,value\n1,a,x,"{}",3\n'
    bring("judgments", ratings.format("Let's eat, Grandma!"), "tidied", dataset="test")
    with pytest.raises(InputError, match="the dataset has"):
        bring("judgments", ratings.format("Let's eat Grandma!"), "other", dataset="test")


@pytest.mark.parametrize(
    "second",
    [
        *("Eat Grandma: 1.5", "Eat, Grandma: 15", "eat, grandma: 1.5"),
        *("Eat, Grand ma: 1.5", "    Eat, Grandma: 1.5"),
    ],
)
def test_two_outputs_are_not_taken_for_one(tmp_path, bring, second):
    file = tmp_path / "ratings.csv"
    file.write_text(f'item,annotator,output,value\n1,x,"Eat, Grandma: 1.5",3\n1,y,"{second}",1\n')
    with pytest.raises(InputError, match="two different outputs"):
        study_of_file(file, ReadOptions(), print)
    with pytest.raises(InputError, match="two outputs"):
        bring("judgments", file.read_text(), "rated")


def test_keyless_texts_are_told_apart_by_indentation_but_not_by_a_stray_space(tmp_path):
    file = tmp_path / "ratings.csv"
    file.write_text('text,annotator,value\nx = 1,a,1\n" x = 1 ",b,1\n"    x = 1",c,5\n')
    assert list(study_of_file(file, ReadOptions(), print).judgments["item"]) == ["1", "1", "2"]


def test_keyless_ratings_go_to_the_item_with_their_own_indentation(bring):
    bring("items", 'item,text\nflat,return x\ndeep,"    return x"\n')
    ratings = 'text,annotator,value\n"    return x",x,5\nreturn x ,y,1\n'
    bring("judgments", ratings, "rated", dataset="test")
    given = Judgment.objects.values_list("assignment__task__unit__item_key", "value")
    assert dict(given) == {"deep": "5", "flat": "1"}


def test_analyze_does_not_show_the_input_for_an_empty_output(tmp_path):
    file = tmp_path / "ratings.csv"
    file.write_text("item,system,annotator,input,output,value\n1,a,x,Hi,Hello,5\n1,b,x,Hi,,1\n")
    assert list(study_of_file(file, ReadOptions(), print).texts.values()) == ["Hello", ""]
