"""Networks as they are published load with the edges and the direction that they state."""

import gzip

import networkx as nx
import pytest
from scipy import io

from scproblog import InputError, grid_reliability, viral_marketing
from scproblog.applications import TheoryCompression, ViralMarketing

PATH = {("1", "2"), ("2", "3")}
BOTH = PATH | {("2", "1"), ("3", "2")}
MIXED = PATH | {("3", "2")}
LONG = "".join(f"{n} {n + 1}\n" for n in range(5))
PAJEK = '% made up\n*Vertices 3\n1 "1"\n2 "2"\n3 "3"\n'


@pytest.fixture
def saved(tmp_path):
    def save(text, name="network.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def arcs(source, **options):
    network = ViralMarketing(source, **{"probability": 0.5} | options).network
    pairs = (pair for way in network.directions() for pair in zip(*way, strict=True))
    return {(network.nodes[tail], network.nodes[head]) for tail, head in pairs}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Source,Target,Type\n1,2,Undirected\n2,3,undirected\n", BOTH),
        ("Source,Target,Type\n1,2,Directed\n2,3,Undirected\n", MIXED),
        ("source,target,type\n1,2,friend\n2,3,\n", PATH),
        ("source,target,directed\n1,2,FALSE\n2,3,FALSE\n", BOTH),
        ("source,target,undirected\n1,2,no\n2,3,yes\n", MIXED),
        ("% sym positive\n% 2 3 3\n1 2 1 99\n2 3 7 99\n", BOTH),
        ("% asym unweighted\n1 2 \n2 3 \n", PATH),
        ("% bip unweighted\n1 1\n", {("left 1", "right 1"), ("right 1", "left 1")}),
        ("# Undirected graph: a.txt\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n", BOTH),
        ("# Directed graph (each unordered pair of nodes is saved once)\n1\t2\n2\t3\n", PATH),
        ("# directed: false\n1 2\n2 3\n", BOTH),
        ("1,2,-3,1289241911.7\n2,3,10,1289241941.5\n", PATH),
        ("3 2\n1 2 0.5\n2 3 0.5\n", PATH),
        ("%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n1 2\n2 3\n", BOTH),
        ("6 5\n" + LONG, {(str(n), str(n + 1)) for n in range(5)}),
        ("1 2 {}\n2 3 {'weight': 2, 'note': 'a b'}\n", PATH),
        ("1,2,{}\n2,3,{'weight': 2, 'p': 1}\n", PATH),
        ("protein1 protein2 score\n1 2 900\n2 3 400\n", PATH),
        (
            "#ID\tOfficial Symbol Interactor A\tOfficial Symbol Interactor B\n7\t1\t2\n8\t2\t3\n",
            PATH,
        ),
        (PAJEK + "*Arcs\n*Edges\n1 2\n2 3 1.5\n", BOTH),
        (PAJEK + "*Arcs\n1 2\n\n*Edges\n2 3\n", MIXED),
        ("*Vertices 3\n*Arcslist\n2 1 3\n", {("2", "1"), ("2", "3")}),
        (PAJEK + "*Matrix\n0 1 0\n0 0 1\n0 0 0\n", PATH),
        (
            'Creator "x"\ngraph [ node [ id 1 ] node [ id 2 ]'
            + " edge [ source 1 target 2 ]" * 2
            + "]",
            BOTH - {("2", "3"), ("3", "2")},
        ),
    ],
)
def test_the_arcs(text, expected, saved):
    assert arcs(saved(text)) == expected


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("suffix", ["graphml", "gexf", "gml", "net", "mtx", "graphml.gz"])
def test_each_format_keeps_direction_weights_and_lone_nodes(kind, suffix, tmp_path):
    graph, path = kind(), tmp_path / f"network.{suffix}"
    graph.add_nodes_from("1234")
    graph.add_weighted_edges_from([("2", "1", 0.5), ("3", "2", 0.25)])
    if suffix == "mtx":
        symmetry = "general" if graph.is_directed() else "symmetric"
        io.mmwrite(path, nx.to_scipy_sparse_array(graph), symmetry=symmetry)
    else:
        getattr(nx, "write_" + {"net": "pajek"}.get(suffix, suffix.split(".")[0]))(graph, path)
    result = viral_marketing(path, strategy=[2], columns={"probability": "weight"})
    expected = {"1": 0.5, "2": 1, "3": 0 if graph.is_directed() else 0.25, "4": 0}
    assert result.probabilities == pytest.approx(expected)
    with pytest.raises(InputError, match=r"'weight'.* --column probability="):
        ViralMarketing(path)


def test_a_file_brings_the_attributes_of_its_nodes_and_their_defaults(saved):
    keys = "".join(
        f'<key id="{name}" for="{part}" attr.name="{name}" attr.type="double">'
        f"<default>{value}</default></key>"
        for part, name, value in [
            ("edge", "before", 0.5),
            ("edge", "after", 0.75),
            ("node", "producer", 0),
        ]
    )
    body = '<node id="a"><data key="producer">1</data></node><node id="b"/>'
    body += '<edge id="e" source="b" target="a"/>'
    text = f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{keys}<graph>{body}</graph></graphml>'
    result = grid_reliability(saved(text), budget=1)
    assert (result.strategy, result.objective) == (("a -- b",), pytest.approx(0.75))


def test_a_line_of_counts_implies_nodes_without_edges(saved):
    assert ViralMarketing(saved("4 1\n0 2 0.5\n")).network.nodes == ["0", "2", "1", "3"]


def test_any_column_can_be_picked_and_scaled(saved, tmp_path):
    text = "id\tone\tother\tScore (a)\tScore (b)\n7\ta\tb\t100\t900\n"
    columns = {"source": "other", "Target": 2, "probability": "Score (b)", "pairs.source": "y"}
    (tmp_path / "a.tsv.gz").write_bytes(gzip.compress(text.encode()))
    tables = tmp_path / "a.tsv.gz", saved("target,y\na,b\n")
    with pytest.raises(InputError, match=r"'900'.*--scale 1000"):
        TheoryCompression(*tables, columns=columns)
    result = TheoryCompression(*tables, 1, columns=columns, scale=1000).solve()
    assert (result.strategy, result.objective) == (("7",), pytest.approx(0.9))
    assert arcs(saved("1 2 1\n2 3 1\n"), probability=None, columns={"probability": 3}) == PATH
    assert arcs(saved("1 pp 2\n2 pd 3\n"), columns={"target": 3}) == PATH


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("1 2 1\n2 3 1\n", {"probability": None}, ":1: .*--probability"),
        ("% sym posweighted\n1 2 0.5\n", {"probability": None}, "no column 'probability'"),
        ("3 2\n1 2\n2 3\n", {}, ":1: 3 and 2 may be counts"),
        ("3 7\n1 2 0.5\n2 3 0.5\n", {}, ":1: .*nor a count of the 2 edges"),
        ("1 2 3\n2 3\n3 1 2\n", {}, "differ in length"),
        ("#a x\n#a y\nx y\n", {}, ":1: '#a' may start a comment"),
        ("# directed, made from an undirected one\n1 2\n", {}, "both directed and undirected"),
        ("source,target,type\n1,2,undirected\n2,3,\n", {}, ":3: .*directed or undirected"),
        ("a,b,c\n1,2,3\n", {"columns": {"source": "x"}}, "no column 'x'"),
        ("1 2\n", {"columns": {"sorce": "x"}}, "did you mean 'source'"),
        (
            "graph [ node [ id 1 value 7 ] node [ id 2 value 0 ] edge [ source 1 target 2 ] ]",
            {},
            "--column value=",
        ),
        ("<graphml><graph", {}, "cannot read this as a GraphML network"),
        (
            "%%MatrixMarket matrix coordinate pattern general\n2 2 99999999999\n",
            {},
            "past the limit",
        ),
        ('{"nodes": [], "links": []}', {}, "a JSON file, not a table"),
    ],
)
def test_what_could_mean_two_things_stops(text, options, words, saved):
    with pytest.raises(InputError, match=words):
        arcs(saved(text), **options)
