"""Compiles reachability in a network without SDDs, in time linear in the network's size.

One SDD a query repeats the walk from that query to the vtree's root. Here a subtree is summed up
once, by which of its boundary atoms lead to which, and one pass down serves all the queries.
"""

from scproblog.circuit.diagram import Diagram
from scproblog.clock import Deadline
from scproblog.compiler.decompose import Tree
from scproblog.compiler.reach.automaton import merge_classes, split_switches
from scproblog.compiler.reach.gates import automaton_diagram
from scproblog.compiler.reach.network import Network, read_network
from scproblog.compiler.reach.relations import class_tables
from scproblog.compiler.vtrees import tree_vtree

__all__ = ["Network", "compile_network", "read_network"]


def compile_network(network: Network, tree: Tree, deadline: Deadline) -> Diagram:
    """One root a formula, and a last one for their sum."""
    vtree = tree_vtree(network.structure, tree)
    tables, accepting = class_tables(network, vtree, deadline)
    vtree, tables = split_switches(network, vtree, tables)
    return automaton_diagram(network.variables, vtree, merge_classes(vtree, tables, accepting))
