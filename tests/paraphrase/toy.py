"""A FrameNet and a MetaNet of a few frames, in their published formats."""

from xml.sax.saxutils import escape

XMLNS = 'xmlns="http://framenet.icsi.berkeley.edu"'

# By frame and lexical unit, sentences with the target word in brackets.
EXAMPLES = {
    "Leadership": {
        "lead.v": ["She [leads] the firm .", "They have [led] us well .", "[Leading] a team"],
        "leader.n": ["He met the [leaders] .", "She is a [leader] ."],
        "run.v": ["She [runs] the company and its staff ."],
    },
    "Appointing": {"appoint.v": ["We [appoint] the judges ."]},
    "Weather": {"rain.v": ["It [rains] here ."]},
    "Operate_vehicle": {
        "drive.v": ["He [drives] the bus ."],
        "coast.v": ["We [coasted] down the hill ."],
        "pilot.n": ["He is a [pilot] .", "We saw the [pilots] ."],
    },
    "Self_motion": {"run.v": ["Dogs [run] across fields ."]},
}
RELATIONS = [("Leadership", "Appointing")]

METANET = """
@prefix m: <https://w3id.org/framester/metanet/metaphors/> .
@prefix f: <https://w3id.org/framester/metanet/frames/> .
@prefix s: <https://w3id.org/framester/metanet/schema/> .
@prefix fn: <https://w3id.org/framester/framenet/abox/frame/> .
@prefix lu: <https://w3id.org/framester/framenet/abox/lu/> .
@prefix box: <https://w3id.org/framester/framenet/tbox/> .
@prefix fs: <https://w3id.org/framester/schema/> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .

m:GOVERNING_IS_DRIVING s:hasTargetFrame f:Governing_action ; s:hasSourceFrame f:Vehicular_motion .
m:HALF_A_METAPHOR s:hasTargetFrame f:Governing_action .
f:Governing_action fs:subsumedUnder f:Leading .
f:Leading skos:closeMatch fn:Leadership , f:Heading ; fs:subsumedUnder f:Governing_action .
f:Vehicular_motion skos:closeMatch fn:Operate_vehicle ;
    box:hasLexUnit lu:steer.v , lu:pilot.n , lu:engine.n , lu:put_on_the_brakes .
"""

WORDS = (
    "leads led runs appoint appoints steer steers steered drive drives driven coast coasts coasted "
    "rains pilot pilots engine engines the firm She grasp squeeze"
)


def write_framenet(folder, examples=EXAMPLES):
    (folder / "frame").mkdir(parents=True)
    (folder / "lu").mkdir()
    for frame, units in examples.items():
        listed = "".join(f'<lexUnit status="Created" name="{unit}"/>' for unit in units)
        (folder / f"frame/{frame}.xml").write_text(
            f'<frame {XMLNS} name="{frame}">{listed}</frame>'
        )
        for unit, sentences in units.items():
            (folder / f"lu/lu{frame}{unit}.xml").write_text(
                f'<lexUnit {XMLNS} name="{unit}" frame="{frame}"><subCorpus>'
                f"{''.join(map(_sentence, sentences))}</subCorpus></lexUnit>"
            )
    relations = "".join(
        f'<frameRelation superFrameName="{a}" subFrameName="{b}"/>' for a, b in RELATIONS
    )
    (folder / "frRelation.xml").write_text(f"<frameRelations {XMLNS}>{relations}</frameRelations>")
    return folder


def _sentence(marked):
    text = escape(marked.replace("[", "").replace("]", ""))
    label = f'<label name="Target" start="{marked.index("[")}" end="{marked.index("]") - 2}"/>'
    layer = f'<annotationSet><layer name="Target">{label}</layer></annotationSet>'
    return f"<sentence><text>{text}</text>{layer}</sentence>"


def write_judge(bert, folder):
    """An entailment model with random weights."""
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, set_seed

    set_seed(0)
    labels = dict(enumerate(["contradiction", "neutral", "ENTAILMENT"]))
    model = AutoModelForSequenceClassification.from_pretrained(bert, id2label=labels)
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(bert).save_pretrained(folder)
    return str(folder)


def for_poetry(resources):
    shared = ("framenet", "model", "min_probability", "precision")
    return {name: resources[name] for name in shared} | {"embedder": resources["model"]}
