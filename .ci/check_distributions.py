"""Check what the wheel and the sdist hold, and run the README on the wheel alone."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def main(folder):
    [wheel], [sdist] = folder.glob("*.whl"), folder.glob("*.tar.gz")
    paths = [*ROOT.glob("skhpo/**/*.py"), *ROOT.glob("skhpo/**/*.toml")]
    sources = {path.relative_to(ROOT).as_posix() for path in paths}
    package = sources | {"skhpo/py.typed"}
    with zipfile.ZipFile(wheel) as archive:
        in_wheel = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert in_wheel == package, in_wheel ^ package
    with tarfile.open(sdist) as archive:
        in_sdist = {name.partition("/")[2] for name in archive.getnames()}
    missing = (package | {"README.md", "CHANGELOG.md", "tests/conftest.py"}) - in_sdist
    assert not missing, missing

    with tempfile.TemporaryDirectory() as elsewhere:
        venv.create(elsewhere, with_pip=True)
        python = Path(elsewhere, "bin", "python")
        shutil.copy(ROOT / "README.md", elsewhere)
        subprocess.run([python, "-m", "pip", "install", "--quiet", wheel], check=True)
        subprocess.run([python, "-m", "doctest", "README.md"], check=True, cwd=elsewhere)
    print(f"{wheel.name} and {sdist.name} are in order.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
