import json
import subprocess

from setle_cli.processes import setle_command


def secrets(*arguments):
    return subprocess.run(setle_command("secrets", *arguments, "--json"), capture_output=True, text=True)


def test_secrets_are_made_once_kept_private_and_shown_only_on_request(tmp_path):
    creation = secrets(tmp_path, "--create")
    shown = json.loads(secrets(tmp_path).stdout)
    assert len({value for value in shown.values() if len(value) >= 32}) == 3
    assert not any(value in creation.stdout + creation.stderr for value in shown.values())
    assert (tmp_path / "neo4j/auth").read_text() == f"neo4j/{shown['neo4j_password']}"
    assert {file.stat().st_mode & 0o777 for file in tmp_path.glob("*/*")} == {0o600}

    (tmp_path / "api/key").unlink()
    assert json.loads(secrets(tmp_path, "--create").stdout) == {"created": 1, "kept": 2}
    again = json.loads(secrets(tmp_path).stdout)
    assert [name for name in shown if shown[name] != again[name]] == ["api_key"]


def test_showing_makes_nothing(tmp_path):
    refusal = secrets(tmp_path / "typo")
    assert refusal.returncode != 0
    assert "--create" in refusal.stderr
    assert not (tmp_path / "typo").exists()
