"""Package registries made of files, so that tests of installs need no network."""

import io
import json
import tarfile
import zipfile


def add_wheel(folder, name, version, code, requires=(), program=False):
    folder.mkdir(exist_ok=True)
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {line}\n" for line in requires)
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", code)
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"
        wheel.writestr(f"{info}/METADATA", metadata)
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any"
        )
        if program:
            wheel.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{name} = {name}:main")
        wheel.writestr(f"{info}/RECORD", "")


def npm_tarball(name, version, code, **more):
    files = {
        "package.json": json.dumps({"name": name, "version": version, **more}),
        "index.js": code,
    }
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"package/{path}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def add_go_module(proxy, module, version, code):
    folder = proxy / module / "@v"
    folder.mkdir(parents=True, exist_ok=True)
    manifest = f"module {module}\n\ngo 1.21\n"
    (folder / f"{version}.mod").write_text(manifest)
    (folder / f"{version}.info").write_text(json.dumps({"Version": version}))
    with (folder / "list").open("a") as listing:
        listing.write(f"{version}\n")
    with zipfile.ZipFile(folder / f"{version}.zip", "w") as archive:
        archive.writestr(f"{module}@{version}/go.mod", manifest)
        archive.writestr(f"{module}@{version}/code.go", code)


def use_go_proxy(proxy, monkeypatch):
    monkeypatch.setenv("GOPROXY", proxy.as_uri())
    monkeypatch.setenv("GOSUMDB", "off")
    monkeypatch.setenv("GOFLAGS", "-modcacherw")
    monkeypatch.setenv("GOMODCACHE", str(proxy.with_name("users-modules")))
