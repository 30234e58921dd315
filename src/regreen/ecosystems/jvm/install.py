"""What Java, Maven and Gradle need in a sandbox."""

from regreen.ecosystems.install import Install, Toolchain

INSTALL = Install(
    Toolchain(
        variables="JAVA_HOME MAVEN_HOME",
        option_lists="GRADLE_OPTS MAVEN_OPTS JAVA_TOOL_OPTIONS",
        private={"JAVA_TOOL_OPTIONS": '"-Duser.home={home}" "-Djava.io.tmpdir={tmp}"'},
        offline={
            "MAVEN_ARGS": "--offline",
            # Without settings.xml, Maven would disown what it once fetched from a mirror.
            "MAVEN_OPTS": "-Daether.enhancedLocalRepository.trackingFilename=none",
        },
        no_stale_results={"GRADLE_OPTS": "-Dorg.gradle.caching=false -Dorg.gradle.daemon=false"},
        system="""Library/Java etc/java* etc/maven/m2.conf etc/maven/logging
            etc/maven/toolchains.xml""",
        settings="/etc/maven/settings.xml",
        in_home=".sdkman/candidates",
        packages_in_home=".m2/repository .m2/wrapper",
        credentials_in_home=".m2/settings.xml .m2/settings-security.xml .gradle/gradle.properties",
        installation_settings="conf/settings.xml",
        installation_marks="lib/modules bin/m2.conf",
        scripts=".jar",
        leftovers=".gradle/",
        source_suffixes=".java",
    )
)
