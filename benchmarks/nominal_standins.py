"""Small models, cut from bert-base-chinese, that stand in for those of Li et al. (2022)."""

import gzip
import json
import random
import re
import sys
import time
from pathlib import Path

import torch
import transformers

from generation.modelling.devices import mixed_precision

BERT = "google-bert/bert-base-chinese"
SEED = 1

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def read_cmc(data: Path, name: str) -> dict[str, str]:
    """Each distinct sentence of a labelled CMC file, with its label."""
    lines = (data / "cmc" / name).read_text(encoding="utf-8").splitlines()
    return {line[2:].strip(): line[0] for line in lines}


def read_targets(data: Path) -> dict[str, str]:
    """Each sentence of zh_CMC2.txt whose annotated target word occurs in it."""
    lines = (data / "cmc" / "zh_CMC2.txt").read_text(encoding="utf-8").splitlines()
    rows = map(json.loads, lines)
    return {row["sent"].strip(): row["tenor"] for row in rows if row["tenor"] in row["sent"]}


def _literature(data: Path) -> str:
    books = sorted((data / "chinese_literature").glob("*.gz"))
    return "".join(gzip.decompress(book.read_bytes()).decode() for book in books)


def _cut(model_class, data: Path, layers: int, **config):
    """BERT's lowest layers, with only the word pieces that the corpora use."""
    full = transformers.AutoTokenizer.from_pretrained(BERT)
    texts = [*read_cmc(data, "zh_train.tsv"), *read_targets(data), *set(_literature(data))]
    used = {piece for ids in full(texts)["input_ids"] for piece in ids}
    kept = sorted(used | set(full.all_special_ids))
    tokenizer = transformers.BertTokenizer(
        vocab={piece: new for new, piece in enumerate(full.convert_ids_to_tokens(kept))},
        do_lower_case=False,
        model_max_length=512,
    )
    # Runs this short do not overfit, and dropout is slow on a CPU.
    config |= {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    model = model_class.from_pretrained(BERT, num_hidden_layers=layers, **config)
    weights = {
        name: value[kept] if value.shape[0] == len(full) else value
        for name, value in model.state_dict().items()
    }
    model.config.vocab_size = len(kept)
    small = model_class(model.config)
    small.load_state_dict(weights)
    return small, tokenizer


def _pretrain(model, rows: list[list[int]], epochs: int) -> None:
    """Teach a masked language model to read from left to right."""
    rows = sorted(rows, key=len)
    batches = [rows[start : start + 16] for start in range(0, len(rows), 16)]
    steps = epochs * len(batches)
    print(f"{len(rows)} sentences of {sum(map(len, rows))} tokens", file=sys.stderr)
    optimiser = torch.optim.AdamW(model.parameters(), lr=3e-4, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, steps // 20, steps)
    model.train()
    for epoch in range(epochs):
        random.shuffle(batches)
        for step, batch in enumerate(batches):
            ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, batch)), batch_first=True)
            with mixed_precision(model.device):
                loss = model(ids, labels=ids.masked_fill(ids == 0, -100), use_cache=False).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
            if step % 20 == 0:
                print(f"epoch {epoch} {step}/{len(batches)} {loss.item():.2f}", file=sys.stderr)


def _encoder(data: Path, _work: Path):
    """For Chinese RoBERTa: all twelve layers, not trained further."""
    return _cut(transformers.BertModel, data, layers=12)


def _generator(data: Path, _work: Path):
    """For Chinese GPT-2: six layers, trained on the short similes that CMC does not label."""
    model, tokenizer = _cut(transformers.BertLMHeadModel, data, layers=6, is_decoder=True)
    labelled = read_cmc(data, "zh_train.tsv") | read_cmc(data, "zh_dev.tsv")
    rows = [
        tokenizer(target, sentence)["input_ids"]
        for sentence, target in read_targets(data).items()
        if sentence not in labelled and len(sentence) <= 44
    ]
    _pretrain(model, rows, epochs=2)
    return model, tokenizer


def _untrained(data: Path, _work: Path):
    """For the study of variety: three layers with a causal mask, not yet taught to write."""
    return _cut(transformers.BertLMHeadModel, data, layers=3, is_decoder=True)


def _judge(data: Path, _work: Path):
    """For the language model that measures perplexity: one layer, trained on the literature."""
    model, tokenizer = _cut(transformers.BertLMHeadModel, data, layers=1, is_decoder=True)
    sentences = re.findall(r"(?<=[。！？])[^。！？\s]{8,36}[。！？]", _literature(data))
    _pretrain(model, tokenizer(random.sample(sentences, 5000))["input_ids"], epochs=1)
    return model, tokenizer


def _seq2seq(data: Path, work: Path):
    """For Chinese BART: one layer of BERT encodes, and the stand-in for GPT-2 decodes."""
    encoder, tokenizer = _cut(transformers.BertModel, data, layers=1)
    decoder = transformers.BertLMHeadModel.from_pretrained(
        stand_in("generator", data, work), add_cross_attention=True
    )
    # The new cross-attention starts as the identity, so that the decoder keeps what it knows.
    for layer in decoder.bert.encoder.layer:
        own, cross = layer.attention, layer.crossattention
        cross.self.load_state_dict(own.self.state_dict())
        torch.nn.init.zeros_(cross.output.dense.weight)
        own.output.LayerNorm, cross.output.LayerNorm = cross.output.LayerNorm, own.output.LayerNorm
    model = transformers.EncoderDecoderModel(encoder=encoder, decoder=decoder)
    for config in (model.config, model.generation_config):
        config.decoder_start_token_id = tokenizer.sep_token_id
        config.pad_token_id = tokenizer.pad_token_id
    return model, tokenizer


_BUILDERS = {
    "encoder": _encoder,
    "generator": _generator,
    "untrained": _untrained,
    "judge": _judge,
    "seq2seq": _seq2seq,
}


def stand_in(name: str, data: Path, work: Path) -> str:
    """The folder of a stand-in model, built on first use."""
    folder = work / f"standin-{name}"
    if not (folder / "model.safetensors").exists():
        transformers.set_seed(SEED)
        began = time.process_time()
        model, tokenizer = _BUILDERS[name](data, work)
        print(f"stand-in {name}: {time.process_time() - began:.0f} s of CPU", flush=True)
        tokenizer.save_pretrained(folder)
        model.save_pretrained(folder)
    return str(folder)
