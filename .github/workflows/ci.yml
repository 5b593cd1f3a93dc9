name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: make lint

  # Unlike .ci/run, this downloads elementary, and its tests fail rather than skip without it.
  test:
    name: dbt ${{ matrix.dbt }}, PostgreSQL ${{ matrix.postgres }}, elementary ${{ matrix.elementary || 'as pinned' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        # Each supported version at least once, not every combination.
        include:
          - {dbt: "1.10", postgres: "14", elementary: "0.16.4"}
          - {dbt: "1.12", postgres: "15", elementary: ""}
          - {dbt: "1.11", postgres: "16", elementary: "0.25.1"}
          - {dbt: "1.11", postgres: "17", elementary: ""}
          - {dbt: "1.12", postgres: "18", elementary: ""}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # The tests of an upgrade install an earlier commit.
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.dbt == '1.12' && '3.14' || '3.13' }}
      - run: make test DBT=${{ matrix.dbt }} PG=${{ matrix.postgres }} ELEMENTARY=${{ matrix.elementary }}

  demo:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: make demo
