import pytest

from setle import InvalidInput
from setle_agents.experiments.execution.folder import key_of
from setle_agents.experiments.registry import BUILT_IN, load_experiment
from tests.support.experiment_envs import LEVER

TASKS = f'tasks = ["{LEVER}"]\n'


@pytest.fixture
def plan(tmp_path):
    def read(content):
        path = tmp_path / "grid.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_experiment(str(path)).plan()

    return read


def keys(trials):
    return [key_of(trial) for trial in trials.values()]


def test_task_beats_agent_beats_defaults_and_pretraining_is_not_evaluated(plan):
    (trial,) = plan(f"""
        seeds = [7]
        defaults = {{ steps = 1, eval_episodes = 2, until_solved = true, env_options = {{ gate = "g" }} }}
        tasks = [{{ env_id = "{LEVER}", steps = 30, env_options = {{ trouble = "talk" }} }}]
        agents = [{{ agent = "random", steps = 20, eval_episodes = 3, pretrain = ["{LEVER}"] }}]
    """).values()
    target, (stage,) = trial.settings, trial.pretrain
    assert (target.steps, target.eval_episodes, target.until_solved, target.seed) == (30, 3, True, 7)
    assert target.env_options == {"gate": "g", "trouble": "talk"}
    assert (stage.agent, stage.steps, stage.eval_episodes, stage.env_options) == (
        "random",
        20,
        0,
        {"gate": "g"},
    )
    assert stage.seed != target.seed


def test_a_tasks_perceiver_options_do_not_drop_an_agents(plan):
    (trial,) = plan("""
        seeds = 1
        tasks = [{ env_id = "CreateLevelPush-v0", perceiver_options = { max_objects = 5 } }]
        agents = [{ agent = "random", perceiver_options = { once_per_episode = true } }]
    """).values()
    assert trial.settings.perceiver_options == {"max_objects": 5, "once_per_episode": True}


def test_keys_follow_settings_and_named_files_but_not_spelling(plan, tmp_path):
    level = tmp_path / "level.json"
    level.write_text("1")
    options = f"defaults.env_options = {{ gate = '{level}', trouble = 'talk' }}\n"
    first = keys(plan(TASKS + options))
    assert len(set(first)) == 5
    respelled = "agents = [{ label = 'é\u00a0\u200d', steps = 10_000 }]\n"
    respelled += f"defaults.env_options.trouble = 'talk'\n{TASKS}"
    respelled += f"\n\ndefaults.env_options.gate = '{level}'"
    assert keys(plan(respelled.replace("\n", "\r\n").encode("utf-8-sig"))) == first
    for edit in ("defaults.steps = 9", f"agents = [{{ pretrain = ['{LEVER}'] }}]"):
        assert set(keys(plan(TASKS + options + edit))).isdisjoint(first)
    level.write_text("2")
    assert set(keys(plan(TASKS + options))).isdisjoint(first)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "`tasks` must be a list"),
        ("tasks = [", "not valid TOML"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
        pytest.param("#" * (2**20 + 1), "larger than the limit", id="large"),
        (TASKS.encode("utf-16"), "Save it as UTF-8"),
        (TASKS + "seed = 1", "`seed` is not a known key. Did you mean `seeds`"),
        (TASKS + "seeds = [1, 1]", "`seeds` has 1 more than once"),
        (TASKS + "seeds = [-1]", r"`seeds\[0\]` must be an integer from 0"),
        (TASKS + "seeds = 9000\nagents = ['recall', 'random']", "18,000 runs; the limit"),
        (TASKS + "defaults.steps = '5'", "`defaults.steps` is wrong: Expected `int`"),
        (TASKS + "defaults.env_options.gate = inf", "`defaults.env_options.gate` must be"),
        (
            TASKS + "defaults.env_options.trouble = 'x'",
            r"`tasks\[0\].env_id` with `env_options`.*no such trouble",
        ),
        (TASKS + "agents = ['recal']", r"`agents\[0\].agent` must be one of .*recall"),
        (TASKS + "agents = [{ ablation = 'x' }]", r"`agents\[0\].ablation` must be one of emptied"),
        (TASKS + "agents = [{ step = 1 }]", r"`agents\[0\].step` is not a known key"),
        (TASKS + "agents = [{}, { steps = 1 }]", r"`agents\[1\]` and `agents\[0\]` are both called 'recall'"),
        (TASKS + 'agents = [{ label = "a\\nb" }]', r"`agents\[0\].label` must be one line"),
        (TASKS + "agents = [{ pretrain = ['No-v0'] }]", r"`agents\[0\].pretrain\[0\].env_id`: Cannot make"),
        (TASKS + "agents = [{ pretrain = ['CartPole-v1'] }]", r"cannot share a memory with `tasks\[0\]`"),
        ("tasks = [{ env_id = 'CartPole-v1', agent = 'random' }]", r"`tasks\[0\].agent` is not a known key"),
        (
            "tasks = [{ env_id = 'CartPole-v1', ablation = 'emptied' }]",
            r"`tasks\[0\].ablation` is not a known key",
        ),
        ("tasks = [{ steps = 1 }]", r"`tasks\[0\].env_id` is missing"),
        ("tasks = ['CartPole-v1', 'No-v0']", r"`tasks\[1\].env_id`: Cannot make the environment 'No-v0'"),
        ("tasks = ['Pendulum-v1']", r"`agents\[0\]` on `tasks\[0\]`: The recall agent needs"),
    ],
)
def test_a_bad_file_is_refused_with_file_key_and_cause(plan, content, message):
    with pytest.raises(InvalidInput, match=f"grid.toml: .*{message}"):
        plan(content)


def test_an_unknown_name_lists_the_built_in_ones():
    with pytest.raises(InvalidInput, match="minigrid-transfer"):
        load_experiment("minigird")


@pytest.mark.parametrize(
    ("name", "runs"), [("minigrid", 30), ("minigrid-ablations", 54), ("minigrid-transfer", 20)]
)
def test_built_in_grids_pass_their_checks(name, runs):
    trials = BUILT_IN[name]().plan()
    assert len(set(keys(trials))) == runs
    assert all(trial.settings.until_solved and trial.settings.agent == "recall" for trial in trials.values())
