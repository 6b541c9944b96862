import re
from pathlib import Path

import numpy as np
import pytest
import torch
from msgspec.structs import replace

import setle
from setle import InvalidInput, Window
from setle.sizes import Sizes
from setle_encoder.enrichment.candidates import candidates_of
from setle_encoder.enrichment.module import Enrichment
from setle_encoder.set_encoder.module import SetEncoder
from tests.support.episodes import random_episode

MANUAL = Path(__file__).parents[2] / "docs" / "dqn.md"
SIZES = Sizes().admit(random_episode(0, rich=True))


@pytest.fixture(scope="module")
def asked(tmp_path_factory):
    """Two windows, and their recalls."""
    windows = [random_episode(seed, steps=1, objects=1, rich=True) for seed in (8, 9)]
    with setle.connect(tmp_path_factory.mktemp("memory")) as memory:
        memory.add_all(random_episode(seed, steps=3, rich=True) for seed in range(4))
        windows = [Window(window.states, window.steps) for window in windows]
        return windows, [memory.recall(window, level="episode", k=2) for window in windows]


def module(**options):
    torch.manual_seed(0)
    return Enrichment(SetEncoder(SIZES), **options)


def test_the_attention_is_equation_17_and_the_top_n_are_injected(asked):
    windows, recalls = asked
    enrichment, recall = module(top_n=3, temperature=0.5), recalls[1]
    assert {node.kind for node in recall.nodes} == {"object", "interaction", "affordance"}
    kinds, vectors, _ = candidates_of(recall.nodes, SIZES, len(recall.nodes))
    w_q, w_k = (weight.detach().numpy() for weight in enrichment.attention.parameters())
    keys = np.array([w_k[:, kind] @ [*vector, 1] for kind, vector in zip(kinds, vectors, strict=True)])
    alphas = np.exp(keys @ (recall.embedding @ w_q) / 0.5)
    alphas /= alphas.sum()

    injected = enrichment.enrich(windows, recalls).injected(1, recall)
    best = np.argsort(-alphas)[:3]
    assert [item.node.id for item in injected] == [recall.nodes[index].id for index in best]
    assert [item.attention for item in injected] == pytest.approx(alphas[best], rel=1e-3)
    assert {item.source for item in injected} == {"setle"}


@pytest.mark.parametrize("top_n", [1, 2, 64])
def test_the_attention_has_a_gradient_however_many_nodes_are_injected(top_n, asked):
    windows, recalls = asked
    enrichment = module(top_n=top_n)
    enrichment.enrich(windows, [replace(recalls[0], nodes=[]), recalls[1]]).embedding[:, 0].sum().backward()
    for weights in enrichment.attention.parameters():
        assert 0 < weights.grad.norm() < torch.inf


def test_only_injected_nodes_change_the_embedding(asked):
    windows, recalls = asked
    enrichment = module(top_n=2)
    plain = enrichment.encoder.encode(windows).embedding
    enriched = enrichment.enrich(windows, [replace(recalls[0], nodes=[]), recalls[1]])
    torch.testing.assert_close(enriched.embedding[0], plain[0])
    assert enriched.injected(0, recalls[0]) == []
    assert (enriched.embedding[1] - plain[1]).norm() > 0.01

    kept = replace(recalls[1], nodes=[item.node for item in enriched.injected(1, recalls[1])])
    torch.testing.assert_close(enrichment.enrich(windows[1:], [kept]).embedding[0], enriched.embedding[1])


def test_nodes_are_injected_with_their_edges(asked):
    windows, recalls = asked
    enrichment = module(top_n=64)
    nodes = [
        replace(node, edges=[replace(edge, target=None) for edge in node.edges]) for node in recalls[1].nodes
    ]
    linked = enrichment.enrich(windows, recalls).embedding
    unlinked = enrichment.enrich(windows, [recalls[0], replace(recalls[1], nodes=nodes)]).embedding
    torch.testing.assert_close(linked[0], unlinked[0])
    assert (linked[1] - unlinked[1]).norm() > 1e-3


def test_equal_nodes_are_injected_once_with_all_their_edges(asked):
    windows, recalls = asked
    nodes, enrichment = recalls[1].nodes, module(top_n=64)
    copies = [replace(node, id=f"copy-{node.id}") for node in nodes if node.kind == "affordance"]
    doubled = replace(recalls[1], nodes=copies + nodes)
    enriched = enrichment.enrich(windows[1:], [doubled])
    assert len(enriched.injected(0, doubled)) == len(nodes)
    torch.testing.assert_close(enriched.embedding, enrichment.enrich(windows[1:], recalls[1:]).embedding)


def test_a_long_episodes_paid_step_is_among_few_candidates(embedded):
    embedded.add(random_episode(0, steps=60, rich=True))
    nodes = embedded.recall(Window([setle.State(np.ones(8))]), level="episode", max_nodes=6).nodes
    assert (len(nodes), nodes[-1].reward) == (6, 1)


def test_a_recalled_object_is_projected_as_a_seen_one_is(asked):
    enrichment = module()
    node = asked[1][0].nodes[0]
    seen = Window([setle.State(np.zeros(8), [setle.Object(node.features, node.edges[0].position)])])
    features, _ = enrichment.encoder.graph([seen])
    kinds, vectors, _ = map(torch.tensor, candidates_of([node], SIZES, 1))
    expected = enrichment.encoder.project.objects(features.objects, features.positions) + enrichment.source[0]
    torch.testing.assert_close(enrichment._project(kinds.long(), vectors), expected)


def test_bad_arguments_are_refused(asked):
    windows, recalls = asked
    for name, options in (("top_n", {"top_n": 0}), ("temperature", {"temperature": 0})):
        with pytest.raises(InvalidInput, match=name):
            module(**options)
    with pytest.raises(InvalidInput, match="recalls"):
        module().enrich(windows, recalls[:1])


def test_the_manuals_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    exec(example, names := {})
    assert [line.split()[-1] for line in capsys.readouterr().out.splitlines()] == ["setle"] * 4
    assert names["enrichment"].attention.keys.grad.any()
