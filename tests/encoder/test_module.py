"""The torch module, and that the committed export is still that module."""

import numpy as np
import pytest
import torch
from msgspec.structs import replace

from setle import Objects, State, Step, Window
from setle.sizes import Sizes
from setle_encoder.local import LocalHost
from setle_encoder.set_encoder.batches import encode_batch
from setle_encoder.set_encoder.module import Injected, SetEncoder
from setle_encoder.set_encoder.onnx_runner import OnnxRunner
from tests.support.encoders import random_ref, random_weights, ref_of, untrained_ref
from tests.support.episodes import random_episode

RICH = Sizes().admit(random_episode(0, rich=True))


def random_window(rng, sizes):
    """Of any length, with any of the kinds in `sizes` present or absent at each step."""

    def maybe(size):
        return rng.normal(size=size) if size and rng.random() < 0.6 else None

    def state():
        count = rng.integers(6) if sizes.object else 0
        shape = count, sizes.object or 0
        return State(
            rng.normal(size=sizes.state),
            Objects(rng.normal(size=shape), rng.random((count, sizes.position or 0))),
        )

    states = [state() for _ in range(rng.integers(1, 9))]
    steps = [
        Step(
            action=rng.integers(-(2**62), 2**62),
            reward=rng.normal(),
            params=maybe(sizes.params),
            interaction=maybe(sizes.interaction),
            participants=rng.permutation(len(before.objects))[: rng.integers(3)],
        )
        for before in states[:-1]
    ]
    return Window(states, steps)


@pytest.mark.parametrize("sizes", [RICH, Sizes(1), Sizes(3, 1, 0, 1), Sizes(200, 70, 3, None, 100)])
def test_the_export_equals_the_module(sizes):
    rng, weights = np.random.default_rng(0), random_weights(sizes, 1)
    module, runner = SetEncoder(sizes, weights), OnnxRunner(sizes, weights)
    for count in 1, 1, 1, 2, 17:
        windows = [random_window(rng, sizes) for _ in range(count)]
        np.testing.assert_allclose(
            encode_batch(runner, windows),
            module.encode(windows).embedding.detach(),
            atol=1e-5,
            err_msg="Run `python -m setle_encoder.set_encoder.export`",
        )


def test_graphs_in_a_batch_never_affect_each_other():
    rng, module = np.random.default_rng(1), SetEncoder(RICH, random_weights(RICH, 2))
    windows = [random_window(rng, RICH) for _ in range(12)]
    together = module.encode(windows)
    for index, window in enumerate(windows):
        for view, alone in zip(together, module.encode([window]), strict=True):
            torch.testing.assert_close(view[index], alone[0], atol=1e-5, rtol=1e-5)


def test_the_torch_host_equals_the_default_one_on_a_long_episode():
    episode, encoder = random_episode(0, steps=600, rich=True), random_ref(RICH)
    (default,), (on_torch,) = (
        host.encode_episodes(encoder, [episode]) for host in (LocalHost(), LocalHost("cpu"))
    )
    in_one_run = SetEncoder(RICH, random_weights(RICH, 1)).encode([episode]).embedding.detach()[0]
    np.testing.assert_allclose(default.moments, on_torch.moments, atol=1e-5)
    np.testing.assert_allclose([default.whole, on_torch.whole], [in_one_run] * 2, atol=1e-5)


@pytest.mark.parametrize("trained", [False, True])
def test_every_edge_matters(trained):
    module = SetEncoder(RICH, random_weights(RICH, 1) if trained else None)
    window = random_episode(0, steps=2, rich=True)
    features, layout = module.graph([window])
    whole = module(features, layout)[0].embedding
    count = layout.edges.shape[1]
    assert count == 3 + 2 * 3 + 2  # HAS_OBJECT; TAKES_PART, INFLUENCES, OUTCOME; CONTRIBUTES, PRODUCES
    for edge in range(count):
        without = layout._replace(edges=layout.edges[:, torch.arange(count) != edge])
        assert (module(features, without)[0].embedding - whole).norm() > 1e-3
    assert (module(features, layout._replace(edges=layout.edges[:, :0]))[0].embedding - whole).norm() > 0.1


@pytest.mark.parametrize("rich", [False, True], ids=["takes-part", "interaction"])
def test_the_object_path_reaches_an_affordance_only_through_objects_or_an_interaction(rich):
    episode = random_episode(0, steps=2, rich=rich)
    bare = replace(episode.steps[0], participants=())
    _, layout = SetEncoder(RICH).graph([Window(episode.states, [bare, episode.steps[1]])])
    on_object_path = layout.path_sources[layout.path_targets == 0].tolist()
    first_affordance, second_affordance = 3, 4
    assert first_affordance not in on_object_path
    assert second_affordance in on_object_path


def test_training_reaches_every_weight_and_the_saved_file_serves():
    module = SetEncoder(RICH, random_weights(RICH, 3))
    episodes = [random_episode(seed, rich=True) for seed in range(3)]
    optimiser = torch.optim.SGD(module.parameters(), 0.1)
    losses = []
    for _ in range(10):
        views = module.encode(episodes)
        triplet = torch.nn.functional.triplet_margin_loss(*views.embedding)
        loss = triplet - 0.1 * torch.cosine_similarity(views.schema, views.meta_path).mean()
        optimiser.zero_grad()
        loss.backward()
        assert [name for name, weight in module.named_parameters() if not weight.grad.any()] == []
        optimiser.step()
        losses.append(triplet.item())
    assert losses[-1] < losses[0] / 2
    served = LocalHost().encode(ref_of(module.save({"epochs": 10})), episodes[0])
    np.testing.assert_allclose(served, module.encode(episodes).embedding.detach()[0], atol=1e-5)


def test_an_injected_node_changes_only_its_own_graph_and_gets_a_gradient():
    module, windows = SetEncoder(RICH), [random_episode(seed, steps=3) for seed in range(2)]
    features, layout = module.graph(windows)
    vectors = torch.linspace(-1, 1, 64)[None].requires_grad_()
    plain = module(features, layout)[0].embedding
    enriched = module(features, layout, Injected(vectors, torch.tensor([0]), layout.newest[1:]))[0].embedding
    torch.testing.assert_close(enriched[0], plain[0])
    assert (enriched[1] - plain[1]).norm() > 0.01
    enriched[1, 0].backward()
    assert vectors.grad.any()


def test_a_new_module_is_the_untrained_encoder_and_draws_no_random_numbers():
    before, window = torch.get_rng_state(), random_episode(0, rich=True)
    embedding = SetEncoder(RICH).encode([window]).embedding.detach()[0]
    assert torch.equal(before, torch.get_rng_state())
    np.testing.assert_allclose(embedding, LocalHost().encode(untrained_ref(), window), atol=1e-5)
