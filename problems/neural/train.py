"""Trains a network through a program, and then optimises with its predictions. Needs PyTorch.

The made-up data says only whether the town had water and pressure, never which pump was worn.
"""

from pathlib import Path

import torch

from scproblog import Inference, Model

FACTS = ["worn(main)", "worn(east)", "worn(west)"]
model = Model.from_file(Path(__file__).with_name("pumps.pl"))
program = Inference(model).to_torch(FACTS)  # with no pump serviced
torch.manual_seed(0)
torch.set_num_threads(1)  # the network is too small to gain from more


def made_up_days(count):
    """Each pump's vibration and temperature, its true wear, and what the town saw."""
    sensors = torch.randn(count, len(FACTS), 2)
    wear = torch.sigmoid(3 * sensors[..., 0] + 2 * sensors[..., 1] - 1)
    return sensors, wear, torch.bernoulli(program(wear).clamp(0, 1))


network = torch.nn.Sequential(  # the same for every pump
    torch.nn.Linear(2, 8),
    torch.nn.Tanh(),
    torch.nn.Linear(8, 1),
    torch.nn.Sigmoid(),
    torch.nn.Flatten(-2),
)
optimiser = torch.optim.Adam(network.parameters(), lr=0.05)
sensors, _, seen = made_up_days(1500)
for _ in range(200):
    optimiser.zero_grad()
    torch.nn.functional.binary_cross_entropy(program(network(sensors)), seen).backward()
    optimiser.step()

with torch.no_grad():
    sensors, wear, _ = made_up_days(1000)
    error = (network(sensors) - wear).abs().mean().item()
    today = network(torch.tensor([[1.5, 0.8], [-1.0, 0.2], [0.9, -0.1]]))
print(f"On new days, the estimated wear is off by {error:.3f} on average.")
predictions = dict(zip(FACTS, today.tolist(), strict=True))
print("Today:", ", ".join(f"{fact} {chance:.2f}" for fact, chance in predictions.items()))
result = model.solve(probabilities=predictions)
print(result)
