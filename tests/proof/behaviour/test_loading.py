"""What a lint fix does to importing a module, in the real sandbox."""

import pytest

from regreen.proof.behaviour.loading import compare_loading
from tests.proof.running import scene

REGISTRY = {
    "app/__init__.py": "",
    "app/registry.py": "FORMATS = {}\ndef register(f):\n    FORMATS[f.__name__] = f\n",
    "app/csv.py": "from .registry import register\n@register\ndef to_csv(): ...\n",
    "app/helpers.py": "import logging, time\nlog = logging.getLogger(__name__)\nAT = time.time()\n",
    "app/settings.py": "import os\nos.environ.setdefault('DB_URL', 'sqlite://')\n",
    "app/db.py": "import os\nURL = os.environ['DB_URL']\n",
    "app/lazy.py": "import os\nURL = os.environ.get('DB_URL')\n",
    "app/web.py": "from absent_web import App\napp = App(__name__)\n",
    "app/views.py": "from .web import app\n@app.route('/')\ndef home(): ...\n",
    "app/signals.py": "from absent_orm import receiver\n@receiver('save')\ndef saved(): ...\n",
    "app/models.py": "import no_orm.db\nclass User(no_orm.db.Model):\n    id = no_orm.Id()\n",
    "app/plots.py": "import absent_plots\nabsent_plots.use('file')\n",
    "app/clock.py": "import time\nSTARTED = time.time_ns()\n",
    "app/user.py": "from app.main import shared\nprint(shared)\n",
}
USES = "from app.registry import FORMATS\n"


def dropping(line, rest=USES):
    return f"{line}\n{rest}", rest


def swapping(first, second):
    return f"{first}\n{second}\n", f"{second}\n{first}\n"


def judged(project, path, files, after):
    with scene(project, files) as case:
        return compare_loading(case.workspace, case.red, case.patched({path: after}))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (dropping("from app import csv"), "FORMATS in app/main.py without to_csv"),
        (dropping("from .csv import to_csv"), "without to_csv"),
        (dropping("from . import settings"), "os.environ without DB_URL"),
        (dropping("from . import views", "from .web import app\n"), "app in app/main.py"),
        (dropping("import app.signals"), "no longer loads app/signals.py"),
        (dropping("import app.plots"), "no longer runs `absent_plots.use('file')`"),
        (dropping("import absent_codec  # registers the codec"), "there for its effect"),
        (dropping("from os import sep as shared"), "which app/user.py takes from it"),
        (swapping("import app.settings", "import app.db"), "raises KeyError"),
        (swapping("import app.settings", "import app.lazy"), "URL in app/lazy.py"),
        (swapping("import app.settings", "import absent_gpu"), "before DB_URL is set"),
    ],
)
def test_an_import_that_was_there_for_its_effect(project, change, said):
    found = judged(project, "app/main.py", REGISTRY | {"app/main.py": change[0]}, change[1])
    (finding,) = found.findings
    assert said in finding.message
    assert (finding.severity, finding.stop) == ("blocker", "behavior_change")


@pytest.mark.parametrize(
    "change",
    [
        dropping("import os"),
        dropping("from app import helpers", "import app.clock\n"),
        dropping("from .models import User"),
        dropping("from app.registry import register"),
        dropping("from .signals import saved"),
        swapping("import app.views", "import app.csv"),
        swapping("import absent_b", "import absent_a"),
        ("GREETING = 'helo'\n", "GREETING = 'hello'\n"),
        (USES, "from app import csv\n" + USES),
    ],
)
def test_a_harmless_fix_with_no_dependency_installed(project, change):
    found = judged(project, "app/main.py", REGISTRY | {"app/main.py": change[0]}, change[1])
    assert (found.findings, found.notes) == ((), ())


def test_it_says_what_it_could_not_check(project):
    found = judged(project, "main.py", {"main.py": "import absent_maths\nX = 1\n"}, "X = 1\n")
    assert not found.findings
    assert found.notes == ("Not checked: whether importing absent_maths has an effect (main.py).",)


def test_a_package_keeps_what_it_offers(project):
    files = REGISTRY | {"app/__init__.py": "from .models import User\n"}
    (finding,) = judged(project, "app/__init__.py", files, "\n").findings
    assert "no longer offers `User`" in finding.message


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (dropping("import { csv } from './csv';", "f();\n"), "runs `register('csv', csv);`"),
        (dropping("const csv = require('./csv');", "f();\n"), "runs `register('csv', csv);`"),
        (swapping("import './env';", "import { pad } from './pad';"), "moves the import of ./env"),
        (dropping("import { pad } from './pad';", "f();\n"), None),
        (dropping("import type { Row } from './csv';", "f();\n"), None),
        (swapping("import { pad } from './pad';", "import fs from 'node:fs';"), None),
    ],
)
def test_javascript_is_read(project, change, said):
    files = {
        "main.ts": change[0],
        "csv.js": "import { register } from './all';\nconst csv = 1;\nregister('csv', csv);\n",
        "pad.js": "'use strict';\nfunction pad() {}\npad.width = 2;\nmodule.exports = { pad };\n",
        "env.js": "process.env.A = '1';\n",
    }
    found = judged(project, "main.ts", files, change[1])
    assert [said in finding.message for finding in found.findings] == [True] * bool(said)
