"""Bundler: the user's gems if they answer the tree's Gemfile, else a fresh install."""

import re
import shutil
from dataclasses import replace

from regreen.ecosystems.grants import Grant, Layer, cache_folder, registry_access
from regreen.ecosystems.install import (
    Install,
    Need,
    PackageManager,
    Product,
    Recipe,
    Toolchain,
    joined,
    layers_in,
    named,
)
from regreen.evidence import Command

_GEMFILES = named("Gemfile")
_DATA = named(r"Gemfile\.lock", r"\.ruby-version", r"vendor/cache/[^/]+\.gem")
_CODE = named(r"[^/]+\.gemspec", r"version\.rb", "VERSION")  # a gemspec loads its version
_LITERAL = r"""(?:"[^"#\\\n]*"|'[^'\\\n]*'|:\w+|\w+:|true|false|=>|[\s,\[\]()])"""
_DECLARATION = re.compile(
    rf"\s*(?:(?:source|ruby|gem|gemspec|group|platforms?|end)\b{_LITERAL}*+(?:do)?)?\s*(?:#.*)?"
)
_GEMS = "../home/bundle"


def provide(need: Need) -> Grant:
    root = next(need.source.holders(need.directory, ["Gemfile"]), None)
    if root is None or not need.wanted:
        return Grant()
    vendored = layers_in(need.checkout, [joined(root, "vendor/bundle")], need.checkout)
    manifests = [source.matching(_MANIFESTS) for source in (need.source, need.working())]
    if vendored and manifests[0] == manifests[1]:
        return Grant(vendored, places={"BUNDLE_PATH": vendored[0].target})
    files = _files(need) | need.source.matching(_GEMFILES) | need.source.matching(_CODE)
    if need.ask(Command(("sh", "-c", "bundle check"), root), files) is not None:
        return Grant()
    # Native extensions run code of their own, so gems are fetched first and built without logins.
    fetch = recipe(need, Command(("bundle", "cache", "--no-install"), root))
    installed = need.install(
        replace(fetch, builds=(Command(("bundle", "install", "--local"), root),))
    )
    gems = Layer(installed.files / root / "vendor/bundle", _GEMS, installed.origin)
    return Grant((gems,) if gems.source.is_dir() else (), places={"BUNDLE_PATH": _GEMS})


def recipe(need: Need, command: Command) -> Recipe:
    cache = cache_folder("ruby")
    env = {"BUNDLE_PATH": "vendor/bundle", "BUNDLE_USER_CACHE": str(cache)}
    registry = registry_access(r"BUNDLE_\w+__\w+", (".bundle/config", ".gemrc"))
    caches, ruby = Grant(writable=(cache,), env=env), shutil.which("ruby") or ""
    return Recipe(_files(need), (command,), caches, registry, toolchain=ruby)


def declarative(text: str) -> bool:
    """Whether a Gemfile only lists gems. It is Ruby, and so could do anything."""
    return all(map(_DECLARATION.fullmatch, text.splitlines()))


def _files(need: Need) -> dict[str, bytes]:
    """Code comes from the commit, because an install has the network."""
    listed = {
        path: text
        for path, text in need.source.matching(_GEMFILES).items()
        if declarative(need.source.text(path))
    }
    return (
        need.base.matching(_GEMFILES)
        | listed
        | need.base.matching(_CODE)
        | need.source.matching(_DATA)
    )


_MANIFESTS = named(r"Gemfile(\.lock)?", r"[^/]+\.gemspec")
INSTALL = Install(
    Toolchain(
        variables="GEM_(HOME|PATH) RBENV_(ROOT|VERSION) RUBY(LIB|OPT)",
        search_paths="RUBYLIB",
        option_lists="RUBYOPT",
        private={"BUNDLE_SILENCE_ROOT_WARNING": "1"},
        system="var/lib/gems",
        in_home=".rbenv .rubies .rvm/rubies",
        packages_in_home=".gem/ruby .local/share/gem/ruby .rvm/gems",
        credentials_in_home=".gem/credentials .local/share/gem/credentials .bundle/config .gemrc",
        credentials=".bundle/config",
        installation_marks="bin/ruby",
        scripts=".rb",
        dependency_marks="vendor/bundle/",
        leftovers=".bundle/ .rspec_status /vendor/bundle/",
        products=(Product(r"(^|/)vendor/$", r"(^|/)Gemfile\.lock$"),),
    ),
    PackageManager(
        _MANIFESTS,
        re.compile(r"bundler?|ruby|rake|rspec|rubocop|rails"),
        provide,
        recipe,
        installs=re.compile(r"bundle (install|lock)( --[\w=-]+)*"),
        locks=named(r"Gemfile\.lock"),
    ),
)
