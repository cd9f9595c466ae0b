"""Tiny, randomly initialised models with character tokenizers, saved as real model folders."""

import string

import torch
import transformers
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors

ENGLISH = string.ascii_letters + string.digits + string.punctuation + " \n"


def _character_tokenizer(text, template):
    tokens = ["<pad>", "</s>", "<unk>", *sorted(set(ENGLISH + text))]
    inner = Tokenizer(models.WordLevel({token: n for n, token in enumerate(tokens)}, "<unk>"))
    inner.pre_tokenizer = pre_tokenizers.Split(Regex(r"[\s\S]"), "isolated")
    inner.post_processor = processors.TemplateProcessing(template, special_tokens=[("</s>", 1)])
    inner.decoder = decoders.Fuse()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=inner, pad_token="<pad>", eos_token="</s>", unk_token="<unk>"
    )


def _save(folder, model_class, config, tokenizer):
    torch.manual_seed(0)
    model_class(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def tiny_t5(folder, text=""):
    """`text` holds any characters needed beyond ASCII."""
    tokenizer = _character_tokenizer(text, "$A </s>")
    config = transformers.T5Config(
        vocab_size=len(tokenizer), d_model=32, d_kv=16, d_ff=64, num_layers=1, num_heads=2
    )
    config.decoder_start_token_id = 0
    return _save(folder, transformers.T5ForConditionalGeneration, config, tokenizer)


def tiny_gpt2(folder, text=""):
    tokenizer = _character_tokenizer(text, "$A")
    tokenizer.bos_token = "</s>"
    config = transformers.GPT2Config(
        vocab_size=len(tokenizer),
        n_embd=32,
        n_layer=1,
        n_head=2,
        n_positions=256,
        bos_token_id=1,
        eos_token_id=1,
    )
    return _save(folder, transformers.GPT2LMHeadModel, config, tokenizer)


def tiny_bert(folder, text="", layers=1):
    """A masked language model that knows the words of `text`, and every character."""
    characters = sorted(set(ENGLISH + text) - set(string.whitespace))
    pieces = [*characters, *(f"##{character}" for character in characters), *text.split()]
    tokens = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces])
    tokenizer = transformers.BertTokenizer(
        vocab={token: n for n, token in enumerate(tokens)}, do_lower_case=False
    )
    config = transformers.BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=layers,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=256,
    )
    return _save(folder, transformers.BertForMaskedLM, config, tokenizer)
