"""Forward and backward through a circuit on 128 rows, beside KLay on the same circuit.

    pip install torch klaycircuits
    python benchmarks/graphs.py [--elements 1e3 1e4] [--output results/graphs.csv]

The circuits say whether the corners of a lattice of width 4 are connected, with a fact an edge.
Both run in single precision, on one thread, and their answers are compared.
"""

import argparse
import math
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
WIDTH = 4
ELEMENTS = (1e3, 1e4, 1e5, 1e6)


def lattice(length):
    model, nodes = Model(), WIDTH * length
    edges = [(n, n - 1) for n in range(nodes) if n % WIDTH]
    edges += [(n, n - WIDTH) for n in range(WIDTH, nodes)]
    names = [f"up({a},{b})" for a, b in edges]
    reached = model.atoms(nodes)
    model.rule(reached[0])
    for (a, b), up in zip(edges, model.facts([0.9] * len(edges), names), strict=True):
        model.rule(reached[a], reached[b], up)
        model.rule(reached[b], reached[a], up)
    model.query(reached[nodes - 1], "connected")
    return Inference(model), names


def lattice_of(elements):
    """One whose circuit has about that many."""
    length = 3
    while (size := lattice(length)[0].to_torch("up(1,0)").graph.circuit.size) < 0.9 * elements:
        length = math.ceil(length * (elements / size) ** 0.6)
    return lattice(length)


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
    parser.add_argument("--elements", type=float, nargs="+", default=ELEMENTS)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seconds", type=float, default=2, help="for each timing")
    parser.add_argument("--output", type=Path, default=Path("results/graphs.csv"))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    rows = []
    for inference, facts in map(lattice_of, arguments.elements):
        for log in (False, True):
            rows.append(measure(inference, facts, log, arguments))
            print(rows[-1], flush=True)
            write_csv(pd.DataFrame(rows), arguments.output)


if __name__ == "__main__":
    main()
