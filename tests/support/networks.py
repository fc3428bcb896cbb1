"""Seeded Bayesian networks and influence diagrams as files, and their joint tables."""

import itertools

import numpy as np


def random_tables(seed, count):
    """Each variable's parents and table, with zeros, certain rows and repeated values."""
    rng = np.random.default_rng(seed)
    sizes = rng.choice([1, 2, 2, 2, 3, 3], count)
    families = []
    for variable in range(count):
        parents = rng.permutation(variable)[: rng.integers(0, 4)].tolist()
        table = rng.choice([0, 0, 1, 1, 2, rng.random()], (*sizes[parents], sizes[variable]))
        table[table.sum(axis=-1) == 0] = 1
        families.append((parents, table / table.sum(axis=-1, keepdims=True)))
    return families


def joint(families):
    """The product of all tables, with one axis a variable."""
    operands = [
        part
        for variable, (parents, table) in enumerate(families)
        for part in (table, [*parents, variable])
    ]
    return np.einsum(*operands, range(len(families)))


def as_bif(families):
    lines = ["network test { }"]
    for variable, (_, table) in enumerate(families):
        states = ", ".join(f"s{state}" for state in range(table.shape[-1]))
        lines.append(
            f"variable v{variable} {{ type discrete [{table.shape[-1]}] {{ {states} }}; }}"
        )
    for variable, (parents, table) in enumerate(families):
        lines.append(f"probability (v{variable} | {', '.join(f'v{p}' for p in parents)}) {{")
        for row in itertools.product(*map(range, table.shape[:-1])):
            label = f"({', '.join(f's{state}' for state in row)})" if row else "table"
            lines.append(f"{label} {', '.join(map(repr, table[row].tolist()))};")
        lines.append("}")
    return "\n".join(lines)


def as_bifxml(families, kinds):
    lines = ["<BIF><NETWORK>"]
    for variable, ((parents, table), kind) in enumerate(zip(families, kinds, strict=True)):
        states = "".join(f"<OUTCOME>s{state}</OUTCOME>" for state in range(table.shape[-1]))
        given = "".join(f"<GIVEN>v{parent}</GIVEN>" for parent in parents)
        numbers = " ".join(map(repr, table.ravel().tolist()))
        lines.append(f'<VARIABLE TYPE="{kind}"><NAME>v{variable}</NAME>{states}</VARIABLE>')
        lines.append(
            f"<DEFINITION><FOR>v{variable}</FOR>{given}<TABLE>{numbers}</TABLE></DEFINITION>"
        )
    return "\n".join([*lines, "</NETWORK></BIF>"])
