"""Metaphorum's own decoding on a processor, in float32. It writes what Transformers writes.

Transformers carries a padded batch until its longest output ends, and copies every key and value
at each step. Here each item is searched alone, with a `Context` that lists its keys in a common
`Cache`, and items meet only in the products. So nothing is padded, an item that has ended gives its
place to the next, prompts that open alike share that work, and an output does not depend on the
others in its batch.

CTranslate2 is no substitute: its beam search stops by another rule, and it applies the repetition
settings in another way, so the options would change their meaning.
"""
