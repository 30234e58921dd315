"""A job's `sitecustomize`, for tox and nox. It runs on any Python 3 of the project's.

Told to run none of their commands, they say here which they would have run. Set-up can then
download for those, as for any step. Should this hook miss, they still run nothing.
"""
# mypy: ignore-errors
# Every Python of the job loads this, so it imports next to nothing.
# ruff: noqa: PTH109, PTH119, PTH120, PTH123

import os
import sys

LISTING = os.environ.get("REGREEN_LISTING", "")


def note(argv, directory, env):
    import json

    env = {name: str(value) for name, value in env.items() if value is not None}
    with open(LISTING, "a") as file:
        file.write(json.dumps([[str(word) for word in argv], str(directory), env]) + "\n")


def tox_environments(module):
    usual_names, usual_setup = module.ToxEnv._default_pass_env, module.ToxEnv.setup
    usual_execute = module.ToxEnv.execute

    def setup(self):
        usual_setup(self)
        for key in ("commands_pre", "commands", "commands_post"):
            for command in self.conf[key] if LISTING and key in self.conf else ():
                note(command.args, self.conf["change_dir"], self.environment_variables)

    def execute(self, cmd, *more, **named):
        if os.environ.get("UV_PYTHON_DOWNLOADS") == "never":  # tox-uv has a uv of its own
            cmd = ["managed" if word == "only-managed" else word for word in cmd]
        return usual_execute(self, cmd, *more, **named)

    module.ToxEnv.setup, module.ToxEnv.execute = setup, execute
    # Without HOME, a tool would miss what set-up downloaded for it.
    module.ToxEnv._default_pass_env = lambda self: [*usual_names(self), "HOME", "npm_config_*"]


def nox_sessions(module):
    if os.environ.get("UV_OFFLINE") and "-reuse" not in " ".join(sys.argv):
        sys.argv.insert(1, "--reuse-existing-virtualenvs")
    if not LISTING:
        return
    usual_install, started = module.Session.install, set()

    def run(self, *argv, env=None, **_):
        started.add(self.name)
        path = os.pathsep.join([*(self.bin_paths or ()), os.environ["PATH"]])
        note(argv, os.getcwd(), {**os.environ, **self.env, "PATH": path, **(env or {})})
        return ""

    def install(self, *words, **named):
        # Earlier commands must not find this in a reused environment. uv's cache is enough.
        if self.name in started and getattr(self, "venv_backend", "") == "uv":
            words = (*words, "--target", os.environ["TMPDIR"] + "/late")
        return usual_install(self, *words, **named)

    module.Session.run, module.Session.install = run, install
    importlib.machinery.SourceFileLoader.source_to_code = without_assertions


def without_assertions(_loader, source, path, *_, **__):
    """A noxfile may assert on what a command says, and here none has run."""
    import ast

    class Lenient(ast.NodeTransformer):
        def visit_Assert(self, node):
            return ast.copy_location(ast.Expr(node.test), node)

    return compile(Lenient().visit(ast.parse(source, path)), path, "exec", dont_inherit=True)


PATCHES = {"tox.tox_env.api": tox_environments, "nox.sessions": nox_sessions}


class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        spec = name in PATCHES and importlib.machinery.PathFinder.find_spec(name, path)
        if not spec:
            return None
        load = spec.loader.exec_module

        def exec_module(module):
            load(module)
            try:  # noqa: SIM105
                PATCHES[name](module)
            except AttributeError:  # a version that is built otherwise
                pass

        spec.loader.exec_module = exec_module
        return spec


if any(os.path.basename(w)[:3] in ("tox", "nox") for w in getattr(sys, "orig_argv", ["tox"])):
    import importlib.machinery

    sys.meta_path.insert(0, Finder)
sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # noqa: F401 - the one that this file stands in front of
except ImportError:
    sys.modules["sitecustomize"] = this
