"""What follows the graph layers. Each head takes a state and `known`: [people, channels, outputs + 1], with the
average of the known values that arrived by each channel, and the log of their count."""

import torch
from torch import Tensor, nn

_MAX_READ_OUTPUTS = 16  # past it, a weight for each channel and class would outnumber the labelled people
_SHARE_SCALE, _SHARE_FLOOR = 4, 0.01  # so that a share and its logarithm span about the same range


class Readout(nn.Module):
    """One hidden layer over a person's last state and the known values around them.

    With many outputs it reads only how many values arrived; `Vote` reads which.
    """

    def __init__(
        self, hidden: int, outputs: int, channels: int, dropout: nn.Module, generator: torch.Generator
    ) -> None:
        super().__init__()
        self.width, self.dropout = outputs + 1 if outputs <= _MAX_READ_OUTPUTS else 1, dropout
        self.mix = Linear(hidden + channels * self.width, hidden, generator)
        self.out = Linear(hidden, outputs, generator, gain=0.1)

    def forward(self, h: Tensor, known: Tensor | None) -> Tensor:
        joined = h if known is None else torch.cat([h, known[..., -self.width :].flatten(1)], 1)
        return torch.as_tensor(self.out(h + self.dropout(self.mix(joined).relu_())))


class Vote(nn.Module):
    """Adds the channels to the logits, trusting each by how many values it carried.

    All classes share the weights, so what is learned on the common ones serves the rare.
    """

    def __init__(self, channels: int, *, of_shares: bool) -> None:
        super().__init__()
        self.of_shares = of_shares
        self.trust = nn.Parameter(torch.zeros(1 + of_shares, 2, channels, 1))

    def forward(self, logits: Tensor, known: Tensor) -> Tensor:
        average, count = known[..., :-1], known[..., -1:]
        votes = [_SHARE_SCALE * average, (average.clamp(min=0) + _SHARE_FLOOR).log()] if self.of_shares else [average]
        trusted = [vote * (base + slope * count) for vote, (base, slope) in zip(votes, self.trust, strict=True)]
        return logits + torch.stack(trusted).sum((0, 2))


class Linear(nn.Module):
    """`nn.Linear`, started from our own generator and not the global one."""

    def __init__(self, inputs: int, outputs: int, generator: torch.Generator, gain: float = 1) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(outputs, inputs), gain, generator))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, h: Tensor) -> Tensor:
        return nn.functional.linear(h, self.weight, self.bias)
