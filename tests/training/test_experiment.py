import subprocess
import sys

import pytest

from setle_agents.experiments.encoder.experiment import Domain, EncoderExperiment
from setle_agents.experiments.encoder.significance import anova, paired
from setle_agents.experiments.experiment import Options, conduct
from setle_agents.experiments.registry import load_experiment
from tests.training.toys import QUICK


def test_the_built_in_one_covers_eleven_tasks_and_five_margins():
    plan = load_experiment("encoder").plan()
    assert sum(name.startswith("collect ") for name in plan) == 11
    assert [plan[f"CREATE, margin {margin}, seed 4"].margin for margin in (0.1, 1.5)] == [0.1, 1.5]


def test_other_experiments_do_not_import_torch():
    code = "import sys, setle_agents.experiments.registry; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_significance_on_cases_worked_by_hand():
    assert paired({0: 2, 1: 4, 2: 6, 3: None}, {0: 1, 1: 2, 2: 3, 3: 0}) == "+2.000, t(2) = 3.46, p = 0.074"
    assert anova([{0: 0, 1: 2}, {0: 4, 1: 6}]) == "F(1, 2) = 8.0, p = 0.11, η² = 0.80"


@pytest.mark.slow
def test_a_small_one_writes_every_table_and_picture_and_resumes(tmp_path):
    domains = {
        "Rooms": Domain(
            ("MiniGrid-Empty-Random-5x5-v0", "MiniGrid-Empty-Random-6x6-v0"), 20, "MiniGrid-Empty-5x5-v0"
        ),
        "Doors": Domain(("MiniGrid-DoorKey-5x5-v0", "MiniGrid-DoorKey-6x6-v0"), 20, "MiniGrid-Empty-5x5-v0"),
    }
    experiment = EncoderExperiment("small", domains, (0, 1), QUICK, margins=(0.2, 1.5), short_epochs=1)
    report = conduct(experiment, Options(tmp_path, jobs=1), print)
    assert report.summary["failures"] == []
    for heading in "Against true labels", "Table 1", "Tables 2 and 3", "Significance", "Across domains":
        assert heading in report.markdown
    assert report.summary["domains"]["Doors"]["default"]["trained"]["task"]["runs"] == 2
    assert len([picture for picture in tmp_path.glob("*.png") if picture.name in report.markdown]) == 5
    notes = []
    assert conduct(experiment, Options(tmp_path, jobs=1), notes.append).markdown == report.markdown
    assert not [note for note in notes if note.endswith("done")]
