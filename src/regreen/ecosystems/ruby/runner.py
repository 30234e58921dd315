"""RSpec and minitest, and Rake and Rails in front of them."""

import os
import signal
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from regreen.ecosystems.runner import (
    Case,
    Files,
    Hook,
    Listing,
    Place,
    Plant,
    Runner,
    Stack,
    Variable,
    Wrapper,
    hook_cases,
)

_EXAMPLE = '\nRSpec.describe {{ it("{0}") {{ expect(1).to eq(2) }} }}\n'
_TEST = "\nclass Test_{0} < Minitest::Test\n  def {0}\n    assert_equal 1, 2\n  end\nend\n"
_STACK = Stack(
    r"ruby.*|rspec|rake|rails|bundler?",
    signal.SIGURG,
    heading=r"(?m)^Thread$",
    frame=r"(?m)^(?P<path>[^:\n]+):(?P<line>\d+):in [`'](?:\S+#)?(?P<symbol>[^']*)'",
)


def _listen(place: Place, only: Sequence[Case]) -> Hook:
    files = {"regreen_hook.rb": Path(__file__).with_name("runner_hook.rb").read_bytes()}
    # RUBYOPT has no quoting, so the folder goes on the load path.
    path = Variable("RUBYLIB", str(place.folder), os.pathsep)
    name = "regreen_hook" if " " in path.value else place.folder / "regreen_hook.rb"
    return Hook((path, Variable("RUBYOPT", f"-r{name}")), files)


RUNNERS = (
    Runner(
        "rspec",
        "rspec",
        listen=_listen,
        narrows=True,
        written=hook_cases,
        listing=Listing(lambda _: Hook((Variable("SPEC_OPTS", "--dry-run"),)), shows_skips=True),
        files=Files(r".*_spec\.rb", start=("rspec",)),
        plant=Plant(r".*\.rb", lambda name, _: _EXAMPLE.format(name)),
        stack=replace(_STACK, mark="/rspec/core/"),
        parameters=r".*",  # a description is any string
        names_repeat=True,
    ),
    Runner(
        "minitest",
        "minitest",
        listen=_listen,
        narrows=True,
        written=hook_cases,
        listing=Listing(),
        plant=Plant(r".*\.rb", lambda name, _: _TEST.format(name)),
        stack=replace(_STACK, mark="/minitest/test"),
        parameters=r"(?<=#test_)\d{4}_.*",  # of a spec, which is numbered and titled
    ),
)
WRAPPERS = (Wrapper("rake", "rake|rails", r"(?:test|spec)[\w:]*"),)
