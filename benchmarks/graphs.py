"""Forward and backward through a circuit on 128 rows, beside KLay on the same circuit.

    pip install torch klaycircuits
    python benchmarks/graphs.py [--sides 5 7] [--output results/graphs.csv]

The circuits say whether a square lattice leads from corner to corner, with a fact an arc.
Both run in single precision, on one thread, and their answers are compared.
"""

import argparse
import statistics
import time
from pathlib import Path

import jax
import klay
import pandas as pd
import torch

from scproblog import Inference, Model, write_csv
from scproblog.circuit.circuit import FIRST_INPUT

ROWS = 128
SIDES = (5, 7, 10, 12)  # about a thousand to a million elements


def lattice(side):
    model, nodes = Model(), side * side
    arcs = [(n - 1, n) for n in range(nodes) if n % side]
    arcs += [(n - side, n) for n in range(side, nodes)]
    names = [f"up({a},{b})" for a, b in arcs]
    reached = model.atoms(nodes)
    model.rule(reached[0])
    for (a, b), up in zip(arcs, model.facts([0.9] * len(arcs), names), strict=True):
        model.rule(reached[b], reached[a], up)
    model.query(reached[nodes - 1], "connected")
    return Inference(model, time_limit=120), names


def in_klay(graph, device):
    """Every fact here is a group of its own, so the inputs are the facts and their negations."""
    peer, count = klay.Circuit(), len(graph.facts)
    negations = sorted(range(count), key=graph.group.__getitem__)
    nodes = [peer.false_node(), peer.true_node()]
    nodes += [peer.literal_node(1 + fact) for fact in range(count)]
    nodes += [peer.literal_node(-1 - fact) for fact in negations]
    for gate in range(FIRST_INPUT + 2 * count, graph.circuit.node_count):
        products = [peer.and_node([nodes[a], nodes[b]]) for a, b in graph.circuit.elements(gate)]
        nodes.append(peer.or_node(products))
    peer.set_root(nodes[graph.roots[1]])
    semiring = "log" if graph.log else "real"
    return peer.to_torch_module(semiring, compile=False).to(device)


def median_ms(step, seconds):
    """After warming up, which loads the kernels."""
    began, times = time.perf_counter(), []
    while time.perf_counter() - began < seconds or len(times) < 4:
        start = time.perf_counter()
        answer = step()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[len(times) // 2 :]), answer


def measure(inference, facts, log, arguments):
    layer, function = inference.to_torch(facts, log=log), inference.to_jax(facts, log=log)
    rows = 1 - torch.rand(ROWS, len(facts), generator=torch.Generator().manual_seed(0)) * 0.2 - 0.01
    rows = rows.log() if log else rows
    placed = rows.to(arguments.device, copy=True).requires_grad_()

    def step(module):
        return torch.autograd.grad(module(placed).sum(), placed)[0].cpu()

    gradient = jax.jit(jax.value_and_grad(lambda each: function(each).sum()))
    peer = in_klay(layer.graph, arguments.device)
    own_ms, own = median_ms(lambda: step(layer), arguments.seconds)
    jax_ms, _ = median_ms(lambda: jax.block_until_ready(gradient(rows.numpy())), arguments.seconds)
    klay_ms, theirs = median_ms(lambda: step(peer), arguments.seconds)
    return {
        "elements": layer.graph.circuit.size,
        "layers": len(layer.graph.circuit.layers) - 1,
        "log": log,
        "torch_ms": own_ms,
        "jax_ms": jax_ms,
        "klay_ms": klay_ms,
        "speed_up": klay_ms / own_ms,
        "difference": float((own - theirs).abs().max() / theirs.abs().max()),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sides", type=int, nargs="+", default=SIDES)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seconds", type=float, default=2, help="for each timing")
    parser.add_argument("--output", type=Path, default=Path("results/graphs.csv"))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    rows = []
    for inference, facts in map(lattice, arguments.sides):
        for log in (False, True):
            rows.append(measure(inference, facts, log, arguments))
            print(rows[-1], flush=True)
            write_csv(pd.DataFrame(rows), arguments.output)


if __name__ == "__main__":
    main()
