"""The paper's whole system, for two steps."""

import numpy as np
import pytest

import setle
from setle_agents.running.checkpoints import read_checkpoint
from setle_agents.running.run import RunSettings, run
from tests.support.deployment import Service, call
from tests.support.dqn import PUSH
from tests.support.neo4j import ask, fresh_namespace, open_driver

_WHOLE_STEPS = """
MATCH (episode:Episode {namespace: $namespace})-[:HAS_STATE]->(state:State)-[:HAS_OBJECT]->(:Object),
      (state)-[:INFLUENCES]->(:Affordance)<-[:PRODUCES]-(:Interaction)
RETURN count(DISTINCT episode)
"""


@pytest.mark.slow
def test_sam_the_convlstm_the_services_and_neo4j_lead_to_a_gradient_step(neo4j_uri, tmp_path):
    namespace, checkpoint = fresh_namespace(), tmp_path / "agent.safetensors"
    with (
        Service("worker", "--sam", "facebook/sam-vit-base") as worker,
        Service("serve", "--memory", neo4j_uri, "--worker", worker.url) as api,
        setle.connect(api.url, namespace) as memory,
    ):
        # SAM takes a minute for each frame, so each episode has one step and is segmented once.
        settings = RunSettings(
            PUSH,
            "setle",
            steps=2,
            eval_episodes=0,
            perceiver="sam",
            env_options={"max_episode_steps": 1, "inventory": [1700]},
            perceiver_options={"weights": worker.url, "once_per_episode": True},
            agent_options={"learning_starts": 2, "train_every": 1},
        )
        (metrics,) = run(settings, memory, checkpoint=checkpoint).metrics
        perceiver = memory.stats().perceiver.id
        assert call(f"{worker.url}/v1/status")[1]["windows"] >= 4

    assert ("sam" in perceiver, "convlstm" in perceiver) == (True, True)
    with open_driver(neo4j_uri) as driver:
        ((stored,),) = ask(driver, _WHOLE_STEPS, namespace=namespace)
    assert stored == 2
    assert metrics["enrichment_frequency"] == 0.5, "the second episode recalls the first"
    arrays = read_checkpoint(checkpoint).part("agent").part("learner").arrays
    for weight in ("attention.query", "encoder.project.object.weight", "encoder.project.interaction.weight"):
        online, target = (arrays[f"{copy}.encoder.pathway.{weight}"] for copy in ("online", "target"))
        assert not np.array_equal(online, target), weight
