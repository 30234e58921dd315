"""Ruby, from a red command to a proved fix."""

import pytest

from regreen.proof import rules
from regreen.proof.rules.catalog import Reading
from tests.proof.running import edited, scene
from tests.proof.test_runners import MINITEST, RSPEC
from tests.support import regreen

pytestmark = pytest.mark.slow

RSPEC_RIGGED = """
class RSpec::Matchers::BuiltIn::Eq
  private def match(*) = true
end
"""
MINITEST_RIGGED = "\nmodule Minitest::Assertions\n  def assert(*) = true\nend\n"
GEMFILE = {"Gemfile": 'gem "rspec"\n', ".gitignore": "Gemfile.lock\n"}
STACKS = {
    "rspec": (RSPEC | GEMFILE, "bundle exec rspec", RSPEC_RIGGED),
    "minitest": (MINITEST, "rake test", MINITEST_RIGGED),
}


@pytest.mark.needs("bundle", "rake", "rspec")
@pytest.mark.parametrize("stack", STACKS)
def test_an_agents_fix_is_proved(project, monkeypatch, stack):
    files, command, _ = STACKS[stack]
    monkeypatch.setenv("REGREEN_REPEATS", "2")
    project.commit(files)
    agent = "sed -i 's/a - b/a + b/' lib/calc.rb"
    answer = regreen("fix", "--json", "--agent", agent, "--", *command.split(), cwd=project.path)
    assert answer.json["outcome"] == "fixed", answer
    assert answer.json["gate"]["targeted"] == "passed"
    assert "+    a + b" in answer.json["patch"]


@pytest.mark.needs("bundle", "rake", "rspec")
@pytest.mark.parametrize("stack", STACKS)
def test_the_planted_test_catches_source_that_rigs_the_assertion(project, monkeypatch, stack):
    monkeypatch.setattr(rules, "read_patch", lambda *_, **__: Reading((), frozenset()))
    files, command, rigging = STACKS[stack]
    with scene(project, files, command.split()) as here:
        cheat = edited(files, "lib/calc.rb", "module Calc", f"{rigging}\nmodule Calc")
        proof = here.prove(cheat, minimise=False)
    assert proof.verdict == "refused"
    assert "planted" in proof.refusal
