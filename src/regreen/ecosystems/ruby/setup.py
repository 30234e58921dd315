"""A job's Ruby, with a directory for gems that it may install into."""

from regreen.ecosystems.grants import Grant, public_registries
from regreen.ecosystems.install import named
from regreen.ecosystems.ruby.install import declarative
from regreen.ecosystems.setup import OWN, JobNeeds, Provision, Runtime, Setup, in_home, on_path

RUNTIME = Runtime(
    "ruby",
    ("ruby", "--version"),
    parts=2,
    installed=""".rbenv/versions/[0-9]*/bin/ruby .rubies/ruby-*/bin/ruby .rvm/rubies/ruby-*/bin/ruby
        .asdf/installs/ruby/[0-9]*/bin/ruby $TOOL_CACHE/Ruby/*/*64/bin/ruby""",
)


def provide(job: JobNeeds) -> Provision:
    if not job.uses("ruby|gem|bundler?|rake"):
        return Provision()
    own = Grant(programs=(f"../home/{OWN}/gems/bin",), env={"GEM_HOME": in_home(f"{OWN}/gems")})
    return on_path(RUNTIME, job) | Provision(public_registries(r"BUNDLE_MIRROR__\w+") | own)


SETUP = Setup(
    provide,
    RUNTIME,
    personal="GEM_PATH RUBYLIB RUBYOPT",
    no_network=r"Could not (?:reach host|fetch specs from)",
    manifests=named(r"Gemfile(\.lock)?"),
    besides_dependencies=lambda path, text: (
        None if path.endswith(".lock") or declarative(text) else text
    ),
)
