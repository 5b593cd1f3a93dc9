# Runs the tests of `warehouse-ops dashboard metabase` against Metabase's own image, in place of the stand-in.
name: Metabase

on:
  push:
    branches: [main]
  pull_request:
    paths:
      - src/warehouse_ops/dashboards/**
      - src/warehouse_ops/commands/dashboard.py
      - integration_tests/tests/*metabase*
      - .github/workflows/metabase.yml
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  sync:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      # On the host's network, because the tests' PostgreSQL listens on loopback only.
      - name: Start Metabase
        run: |
          docker run --detach --name metabase --network host \
            --env MB_JETTY_HOST=127.0.0.1 --env MB_ANON_TRACKING_ENABLED=false --env MB_CHECK_FOR_UPDATES=false \
            metabase/metabase:latest
          curl --fail --silent --show-error --retry 60 --retry-delay 5 --retry-all-errors http://127.0.0.1:3000/api/health
      - run: make test ARGS=integration_tests/tests/test_metabase.py
        env:
          THROWAWAY_METABASE_URL: http://127.0.0.1:3000
      - if: failure()
        run: docker logs --tail 300 metabase
