"""Install etgtools afresh, run the sample study outside the checkout, and open its review page.

python benchmarks/study_install.py wheel    a wheel built from the working tree
python benchmarks/study_install.py git      the last commit, through a git URL
"""

import http.cookiejar
import os
import shutil
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
import venv
from html.parser import HTMLParser
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


class Assets(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.addresses: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        address = dict(attrs).get({"script": "src", "link": "href"}.get(tag, ""))
        if address and not address.startswith("data:"):
            self.addresses.append(address)


def install(source: str, scratch: Path) -> Path:
    venv.create(scratch / "env", with_pip=True)
    programs = scratch / "env" / ("Scripts" if os.name == "nt" else "bin")
    pip, package = [programs / "python", "-m", "pip", "-q"], f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", scratch, ROOT], check=True)
        package = str(next(scratch.glob("*.whl")))
    subprocess.run([*pip, "install", "--no-compile", package], check=True)
    return programs / "etg"


def open_review(etg: Path, study: Path) -> int:
    """Fetch the page and all that it loads; return how many files that is."""
    browser = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
    )
    with subprocess.Popen(
        [etg, "review", study, "--no-browser"], stdout=subprocess.PIPE, text=True, cwd=study
    ) as server:
        try:
            address = next(
                word
                for line in server.stdout or ()
                for word in line.split()
                if word.startswith("http://127.0.0.1")
            )
            page, assets = browser.open(address), Assets()
            assets.feed(page.read().decode())
            assert assets.addresses
            for asset in assets.addresses:
                assert browser.open(urllib.parse.urljoin(page.url, asset)).read()
        finally:
            server.terminate()
    return 1 + len(assets.addresses)


if __name__ == "__main__":
    if sys.argv[1:] not in (["wheel"], ["git"]):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        etg = install(sys.argv[1], Path(folder))
        study = shutil.copytree(
            ROOT / "sample_data", Path(folder, "study"), ignore=shutil.ignore_patterns("results")
        )
        subprocess.run([etg, "run", study], check=True, cwd=folder)
        print(f"The study ran, and the review page served its {open_review(etg, study)} files.")
