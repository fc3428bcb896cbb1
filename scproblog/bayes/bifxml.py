"""Reads BIFXML, the XML form of BIF that also has decisions and utilities."""

import math
import os
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from scproblog.bayes.nodes import Kind, Node, completed, declare, find
from scproblog.errors import InputError, Location
from scproblog.files import StrPath

SUFFIXES = (".bifxml", ".xmlbif", ".xml")


def read_bifxml(path: StrPath) -> list[Node]:
    root, places = _parse(os.fspath(path))
    nodes: dict[str, Node] = {}
    for element in root.iter("VARIABLE"):
        declare(nodes, _variable(element, places[element]))
    definitions: dict[Node, tuple[list[Node], list[str]]] = {}
    for element in root.iter("DEFINITION"):
        place = places[element]
        node = find(nodes, element.findtext("FOR", "").strip(), place)
        parents = [find(nodes, name, place) for name in _texts(element, "GIVEN")]
        words = element.findtext("TABLE", "").split()
        if definitions.setdefault(node, (parents, words)) != (parents, words):
            raise InputError(f"{node.name} has two definitions that differ; remove one", place)
        node.set_parents(parents, place)
        if node.kind is not Kind.DECISION:
            values = node.numbers(words, math.prod(node.shape), place)
            node.set_table(np.reshape(values, node.shape), place.line or 0)
    return completed(nodes, os.fspath(path))


def _variable(element: Element, location: Location) -> Node:
    name, label = element.findtext("NAME", "").strip(), element.get("TYPE", "nature").lower()
    if not name:
        raise InputError("this variable has no name; add a <NAME>", location)
    if label not in list(Kind):
        raise InputError(f"the TYPE of {name} must be one of {', '.join(Kind)}", location)
    states = ["utility"] if label == Kind.UTILITY else _texts(element, "OUTCOME")
    return Node(name, Kind(label), tuple(states), location)


def _texts(element: Element, tag: str) -> list[str]:
    return [(child.text or "").strip() for child in element.findall(tag)]


def _parse(file: str) -> tuple[Element, dict[Element, Location]]:
    """The tree and the line of each element, which ElementTree's own parser does not keep."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    places: dict[Element, Location] = {}

    def start(tag: str, attributes: dict[str, str]) -> None:
        places[builder.start(tag, attributes)] = Location(file, parser.CurrentLineNumber)

    parser.StartElementHandler, parser.EndElementHandler = start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(Path(file).read_bytes(), True)
    except OSError as error:
        cause = f"cannot read the file ({error.strerror}); check the path"
        raise InputError(cause, Location(file)) from error
    except (expat.ExpatError, LookupError, ValueError) as error:
        place = Location(file, parser.CurrentLineNumber)
        raise InputError(f"this is not well-formed XML ({error})", place) from error
    return builder.close(), places
