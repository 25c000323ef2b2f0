import subprocess
import sys
from pathlib import Path

import gazemodel


def test_gazemodel_never_imports_etgtools():
    sources = list(Path(gazemodel.__file__).parent.rglob("*.py"))
    lines = [line.strip() for path in sources for line in path.read_text(encoding="utf-8").splitlines()]
    assert sources
    assert [line for line in lines if line.startswith(("import etgtools", "from etgtools"))] == []


def test_the_command_starts_without_heavy_libraries():
    code = "import sys, etgtools.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pandas", "cv2", "av", "scipy", "matplotlib", "pydantic"} & set(loaded.split())
