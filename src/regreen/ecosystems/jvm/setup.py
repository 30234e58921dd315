"""A job's Java. Maven and Gradle download as they build, so set-up builds and runs no test."""

import re

from regreen.ecosystems.grants import Grant, public_registries
from regreen.ecosystems.install import named
from regreen.ecosystems.setup import JobNeeds, Provision, Runtime, Setup, Words, on_path

RUNTIME = Runtime(
    "java",
    ("java", "-version"),
    parts=1,
    installed=""".sdkman/candidates/java/*/bin/java .asdf/installs/java/*/bin/java
        $TOOL_CACHE/Java_*/*/*64/bin/java""",
)
# With tests skipped, Surefire would not download the part of itself that runs them.
_NO_TEST = (
    "-Dtest=*#noSuchTest", "-Dit.test=*#noSuchTest", "-DfailIfNoTests=false", "--fail-never",
    "-Dsurefire.failIfNoSpecifiedTests=false", "-Dfailsafe.failIfNoSpecifiedTests=false",
)  # fmt: skip
_RESOLVE = """allprojects {
  tasks.register("regreenResolve") {
    def wanted = project.configurations
    doLast { wanted.findAll { it.canBeResolved }.each { try { it.resolve() } catch (ignored) {} } }
  }
}
"""
_DEPENDENCY = re.compile(r"(?s)<dependency>.*?</dependency>|<([\w.-]+\.version)>[\w.-]+</\1>|\s+")


def provide(job: JobNeeds) -> Provision:
    if not job.uses("java|mvnw?|gradlew?"):
        return Provision()
    runtime = on_path(RUNTIME, job)
    home = (
        {"JAVA_HOME": chosen[0].removesuffix("/bin")} if (chosen := runtime.grant.programs) else {}
    )
    grant = public_registries("", (".m2/settings.xml",)) | Grant(env=home)
    return runtime | Provision(grant, {".gradle/init.d/resolve.gradle": _RESOLVE})


def fetch(launcher: Words, tool: Words) -> Words:
    name = tool[0].rpartition("/")[2]
    if name in ("mvn", "mvnw"):
        return (*launcher, *("verify" if word == "install" else word for word in tool), *_NO_TEST)
    if name in ("gradle", "gradlew"):
        return (*launcher, tool[0], "--no-configuration-cache", "regreenResolve")
    return ()


def offline(launcher: Words, tool: Words) -> Words:
    is_build = tool[0].rpartition("/")[2] in ("mvn", "mvnw", "gradle", "gradlew")
    return (*launcher, tool[0], "--offline", *tool[1:]) if is_build else ()


def besides_dependencies(path: str, text: str) -> object:
    if path.endswith(".toml"):
        return None
    if path.endswith(".xml"):
        return _DEPENDENCY.sub("", text)
    return re.sub(r"""(?m)^\s*\w+[ (]+["'][\w.-]+:[\w.-]+:[\w.+-]+["']\)?\s*$""", "", text).split()


SETUP = Setup(
    provide,
    RUNTIME,
    fetch=fetch,
    offline=offline,
    no_network=r"in offline mode|available for offline mode|UnknownHostException",
    manifests=named(r"pom\.xml", r"(build|settings)\.gradle(\.kts)?", r"libs\.versions\.toml"),
    besides_dependencies=besides_dependencies,
)
