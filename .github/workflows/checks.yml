# The checks of .ci/run on the three systems, a study run from the built wheel, and the tests on the lowest versions.
name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11"]
        include:
          - os: ubuntu-latest
            python: "3.x"
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    env:
      ETG_REQUIRE_BROWSER: "1"
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: python -m pip install -e ".[dev]"
      - run: playwright install --with-deps chromium
      - run: ruff check .
      - run: ruff format --check .
      - run: mypy
      - run: lint-imports
      - run: mkdocs build --strict
      - run: pytest
      - run: python benchmarks/study_install.py wheel

  lowest-versions:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      ETG_REQUIRE_BROWSER: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install uv
      - name: Every dependency has a wheel for Windows and for macOS 14
        env:
          MACOSX_DEPLOYMENT_TARGET: "14.0"
        run: |
          for platform in windows aarch64-apple-darwin x86_64-apple-darwin; do
            uv pip compile --quiet pyproject.toml --python-platform $platform --only-binary :all:
          done
      - run: uv pip install --system --resolution lowest-direct -e ".[test]"
      - run: playwright install --with-deps chromium
      - run: pytest
