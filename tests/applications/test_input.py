"""What odd rows mean, and what the commands print and write."""

import json
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

from scproblog import InputError, grid_reliability, theory_compression, viral_marketing
from scproblog.applications import GridReliability, TheoryCompression, ViralMarketing
from scproblog.cli import main

PROBLEMS = Path(__file__).parents[2] / "problems"
EDGES = "source,target,probability\na,b,0.5\nb,c,0.5\n"
LINES = "source,target,before,after\na,b,0.5,0.9\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text(text, encoding="utf-8")
        return str(path)

    return save


def test_self_loops_and_equal_repeats_change_nothing(saved):
    edges = saved(EDGES + "b,b,0.9\na,b,0.5\nc,b,0.5\nd,d,1\n")
    result = viral_marketing(edges, 1, undirected=True)
    assert result.probabilities == pytest.approx({"a": 0.5, "b": 1, "c": 0.5, "d": 0})
    assert result.seconds["total"] > result.seconds["read"] > 0


def test_a_full_table_of_nodes_adds_those_without_edges(saved):
    people = saved("node,value\na,1\nb,1\nc,1\nhermit,9\n")
    assert viral_marketing(saved(EDGES), 1, nodes=people).strategy == ("hermit",)


def test_a_list_of_candidates_leaves_the_others_out(saved):
    result = viral_marketing(saved(EDGES), 2, nodes=saved("node,eligible\nb,yes\n"))
    assert result.decisions == {"b": True}


def test_a_given_probability_replaces_the_third_column(saved):
    result = viral_marketing(saved("1 2 1700000000\n1 2 1700000099\n"), 1, probability=0.25)
    assert result.objective == pytest.approx(1.25)


def test_graphs_bring_their_direction_and_their_nodes():
    graph = nx.Graph()
    graph.add_nodes_from([("plant", {"producer": True}), ((0, 1), {"colour": "red"}), "island"])
    graph.add_edge((0, 1), "plant", before=0.5, after=0.75, probability=0.5)
    result = grid_reliability(graph, budget=1)
    assert result.strategy == ("plant -- (0, 1)",)
    assert result.probabilities == pytest.approx({"plant": 1, "(0, 1)": 0.75, "island": 0})
    pairs = nx.DiGraph([((0, 1), "plant")])
    assert theory_compression(graph, pairs, 1).objective == pytest.approx(0.5)
    one_way = nx.DiGraph([("plant", (0, 1), {"probability": 0.5})])
    assert theory_compression(one_way, pairs, 1).objective == 0


def test_edge_names_are_unambiguous(saved):
    edges = saved("source,target,p\na -> b,c,1\na,b -> c,1\n")
    network = TheoryCompression(edges, saved("a,c\n")).network
    assert network.edge_names == ['"a -> b" -> c', 'a -> "b -> c"']


def test_names_that_look_alike_are_merged_or_kept_only_when_told(saved):
    edges, people = saved(EDGES + "B,d,1\n"), saved("node,value\nD,3\n")
    merged = viral_marketing(edges, 1, nodes=people, lookalikes="merge")
    assert merged.probabilities == pytest.approx({"a": 0, "b": 1, "c": 0.5, "d": 1})
    assert merged.objective == pytest.approx(4.5)
    assert len(ViralMarketing(edges, lookalikes="keep").network.nodes) == 5


@pytest.mark.parametrize(
    ("kind", "tables", "options", "words"),
    [
        (ViralMarketing, [EDGES + "a,b,0.6\n"], {}, ":4: line 2 gives this edge another"),
        (ViralMarketing, [EDGES + "b,a,0.6\n"], {"undirected": True}, ":4: line 2 gives"),
        (ViralMarketing, [EDGES + "-,-,-\n"], {}, ":4: .*not a number"),
        (ViralMarketing, [EDGES + "B,a,1\n"], {}, ":4: 'B' and 'b' .*--lookalikes"),
        (ViralMarketing, [EDGES + "#b,a,1\n"], {}, ":4: '#b' and 'b'"),
        (ViralMarketing, [EDGES + "1,a,1\n1.0,b,1\n"], {}, ":5: '1.0' and '1'"),
        (ViralMarketing, [EDGES], {"undirectd": True}, "unknown option 'undirectd'"),
        (ViralMarketing, ["a,b\nb,c\n"], {}, "--probability"),
        (ViralMarketing, ["fan,star\n1,2\n2,3\n"], {"probability": 1}, ":1: .*may be headings"),
        (ViralMarketing, ["1.0,2,1\n2.0,3,1\n"], {}, "never match"),
        (ViralMarketing, [EDGES], {"success": 80}, "from 0 to 1"),
        (ViralMarketing, [EDGES], {"budget": -1}, "0 or more"),
        (ViralMarketing, [EDGES], {"caps": {"kids": 1}}, "nobody is in the group"),
        (TheoryCompression, [EDGES, "source,target\na,c\na,z\n"], {}, ":3: .*'z'.* no node"),
        (TheoryCompression, [EDGES, "a,c\n"], {"cap": 1}, "needs unwanted pairs"),
        (TheoryCompression, [EDGES, "a,c,-1\n"], {}, ":1: .*0 or more"),
        (GridReliability, [LINES + "b,a,0.5,0.9\n", "a,yes\n"], {}, ":3: line 2 has this edge"),
        (GridReliability, [LINES + "b,c,0.5,0.4\n", "a,yes\n"], {}, ":3: .*below"),
        (GridReliability, [LINES, "a,no\n"], {}, "no node is a producer"),
        (GridReliability, [LINES, "a,yes\nB,no\n"], {}, ":2: .*'B'.* no node"),
        (GridReliability, [LINES, "a,yes\na,no\n"], {}, ":2: line 1 has this node"),
        (GridReliability, [LINES, "a,yes,0\nb,no,3\nTotal,,3\n"], {}, ":3: .*totals"),
    ],
)
def test_faults_name_their_line(kind, tables, options, words, saved):
    with pytest.raises(InputError, match=words):
        kind(*map(saved, tables), **options)


def test_limits(saved, monkeypatch):
    result = viral_marketing(saved(EDGES), 1, time_limit=1e-9)
    assert (result.status, result.stop) == ("unknown", "time limit")
    monkeypatch.setattr("scproblog.applications.network.MOST_ARCS", 3)
    with pytest.raises(InputError, match="past the limit"):
        theory_compression(saved(EDGES), saved("a,c\nb,c\n"), 1)


@pytest.mark.parametrize(
    "command",
    [
        "viral-marketing viral_marketing/friends.csv --nodes viral_marketing/people.csv "
        "--budget 4 --undirected --success 90% --cap minors=0.5",
        "theory-compression theory_compression/interactions.csv "
        "--pairs theory_compression/pairs.csv --cap 0.5 --most-edges",
        "grid-reliability grid_reliability/lines.csv --nodes grid_reliability/nodes.csv --budget 5",
    ],
)
def test_solve_answers_the_written_program_alike(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(PROBLEMS)
    program = str(tmp_path / "model.pl")
    assert main([*command.split(), "--write-program", program, "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert main(["solve", program, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["objective"] == pytest.approx(answer["objective"])


def test_exit_codes_and_tables(saved, tmp_path, capsys):
    edges, out = saved("=1+1,007,0.5\n"), str(tmp_path / "out.csv")
    assert main(["viral-marketing", edges, "--budget", "1", "--decisions-csv", out]) == 0
    assert pd.read_csv(out, dtype=str).values.tolist() == [["'=1+1", "True"], ["007", "False"]]
    assert main(["viral-marketing", edges, "--target", "3"]) == 3
    assert main(["viral-marketing", edges, "--budget", "1", "--time-limit", "1e-9"]) == 4
    assert main(["viral-marketing", edges, "--budget", "1", "--write-program", edges]) == 2
    assert main(["viral-marketing", edges]) == 2
    assert "give a --budget" in capsys.readouterr().err
