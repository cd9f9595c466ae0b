"""The SeqGAN baseline (Yu et al. 2017): an LSTM that a CNN discriminator rewards.

B is the batch and L the longest row. A row is a prompt and its sentence, padded on the right.
Roll-outs use the current generator, where Yu et al. use a copy that lags behind it.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from generation.generators.nominal.lstm import LstmModel, LstmTrainer
from generation.generators.nominal.options import SeqGanTraining
from generation.modelling.batching import Batches
from generation.training.loop import Phase, train
from generation.training.run import Trained, TrainingRun

_WIDTHS = (1, 2, 3, 4, 5, 7, 9)
_EMBEDDING = 64
_PAD = 0
_LEAST_ROOM = 128


class Discriminator(torch.nn.Module):
    """Convolutions of several widths, the maximum over time, and a highway layer."""

    def __init__(self, vocabulary: int, filters: int) -> None:
        super().__init__()
        self.embedding = torch.nn.Embedding(vocabulary, _EMBEDDING, padding_idx=_PAD)
        self.convolutions = torch.nn.ModuleList(
            torch.nn.Conv1d(_EMBEDDING, filters, width) for width in _WIDTHS
        )
        features = filters * len(_WIDTHS)
        self.highway = torch.nn.Linear(features, 2 * features)
        self.dropout = torch.nn.Dropout(0.25)
        self.output = torch.nn.Linear(features, 1)

    def forward(self, ids: Tensor) -> Tensor:
        """The logit that each row is real. [B, L] → [B]"""
        embedded = self.embedding(functional.pad(ids, (0, max(_WIDTHS)), value=_PAD)).mT
        real = (ids != _PAD)[:, None]
        maps = [layer(embedded)[..., : ids.shape[1]].relu() * real for layer in self.convolutions]
        features = torch.cat([found.amax(-1) for found in maps], -1)
        changed, gate = self.highway(features).chunk(2, -1)
        features = gate.sigmoid() * changed.relu() + (1 - gate.sigmoid()) * features
        logits: Tensor = self.output(self.dropout(features))
        return logits[:, 0].float()


@torch.no_grad()
def sample(model: LstmModel, ids: Tensor, given: Tensor, end: int) -> Tensor:
    """Keep each row's first `given` tokens, and draw the rest. [B, L], [B] → [B, L]"""
    ids = ids * (torch.arange(ids.shape[1], device=ids.device) < given[:, None])
    # The first end token is the prompt's delimiter, and the second ends the sentence.
    is_open = (ids == end).sum(-1) < 2
    state = None
    for place in range(1, ids.shape[1]):
        hidden, state = model.read(ids[:, place - 1 : place], state)
        drawing = is_open & (given <= place)
        if drawing.any():
            logits = model.output(hidden[drawing, 0]).float()
            logits[:, _PAD] = -torch.inf
            cumulative = logits.softmax(-1).cumsum(-1)
            # Many times faster than torch.multinomial, which draws a number for every token.
            drawn = (1 - torch.rand_like(cumulative[:, -1:])) * cumulative[:, -1:]
            ids[drawing, place] = torch.searchsorted(cumulative, drawn)[:, 0]
            is_open &= ~(drawing & (ids[:, place] == end))
        if not is_open.any():
            break
    return ids


@torch.no_grad()
def action_values(
    ids: Tensor,
    written: Tensor,
    complete: Callable[[Tensor, Tensor], Tensor],
    reward: Callable[[Tensor], Tensor],
    rollouts: int,
) -> Tensor:
    """For each written token, the mean reward of completions of the row up to and including it."""
    rows, places = written.nonzero(as_tuple=True)
    return torch.stack([reward(complete(ids[rows], places + 1)) for _ in range(rollouts)]).mean(0)


def policy_loss(model: LstmModel, ids: Tensor, written: Tensor, values: Tensor) -> Tensor:
    """REINFORCE: the mean of -Q(token) log P(token) over the written tokens."""
    hidden, _ = model.read(ids[:, :-1])
    logits = model.output(hidden[written[:, 1:]]).float()
    return (functional.cross_entropy(logits, ids[written], reduction="none") * values).mean()


class _Game:
    def __init__(self, trainer: LstmTrainer, options: SeqGanTraining) -> None:
        self.generator, self.layout, self.options = trainer.model, trainer.layout, options
        self.discriminator = Discriminator(len(self.layout.tokenizer), options.filters)
        self.discriminator.to(self.generator.device)
        self.batches = Batches(trainer.metaphors, options.batch_size, seed=options.seed, length=len)
        # Roll-outs cost by their length, so by default they get no more room than the data needs.
        longest = max(len(self.layout.sentence(row.text)) for row in trainer.metaphors)
        self._sentence_tokens = options.max_length or max(longest, _LEAST_ROOM)

    def _complete(self, ids: Tensor, given: Tensor) -> Tensor:
        return sample(self.generator, ids, given, self.layout.end)

    def _real_and_fake(self, step: int) -> tuple[Tensor, Tensor, Tensor]:
        layout = self.layout
        rows = [
            (layout.prompt(row.target), layout.sentence(row.text)) for row in self.batches[step]
        ]
        real, _ = layout.batch([prompt + rest for prompt, rest in rows], self.generator)
        given = real.new_tensor([len(prompt) for prompt, _ in rows])
        # Room for a sentence of any length, or being cut short would give a fake away.
        room = int(given.max()) + self._sentence_tokens - real.shape[1]
        return real, self._complete(functional.pad(real, (0, room)), given), given

    def _tell_apart(self, real: Tensor, fake: Tensor) -> Tensor:
        logits = torch.cat([-self.discriminator(real), self.discriminator(fake)])
        return functional.softplus(logits).mean()

    def discriminate(self, step: int) -> dict[str, Tensor]:
        real, fake, _ = self._real_and_fake(step)
        return {"discriminator": self._tell_apart(real, fake)}

    def play(self, step: int) -> dict[str, Tensor]:
        real, fake, given = self._real_and_fake(self.options.discriminator_steps + step)
        told_apart = self._tell_apart(real, fake)
        places = torch.arange(fake.shape[1], device=fake.device)
        written = (fake != _PAD) & (places >= given[:, None])
        self.discriminator.eval()
        values = action_values(
            fake,
            written,
            self._complete,
            lambda ids: self.discriminator(ids).sigmoid(),
            self.options.rollouts,
        )
        policy = policy_loss(self.generator, fake, written, values)
        return {"discriminator": told_apart, "policy": policy}


def train_seqgan(options: SeqGanTraining, run: TrainingRun) -> Trained:
    trainer = LstmTrainer(options, run)
    game = _Game(trainer, options)
    phases = [
        *trainer.phases,
        Phase("discriminator", options.discriminator_steps, game.discriminate),
        Phase(
            "adversarial", options.adversarial_steps, game.play, options.adversarial_learning_rate
        ),
    ]
    train(torch.nn.ModuleList([game.generator, game.discriminator]), phases, options, run)
    return trainer.save()
