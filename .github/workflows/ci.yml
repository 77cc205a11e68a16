name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    name: Tests through Testcontainers, and lint
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      KITHGRAPH_TEST_NEO4J: container
      UV_TORCH_BACKEND: cpu
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Keep Neo4j's jars, which the tests of the local server need
        uses: actions/cache@v4
        with:
          path: ~/.cache/kithgraph
          key: jars-${{ hashFiles('kithgraph/local/jar_lists/*.txt') }}
      - run: make test-all
      - run: make lint

  mac:
    name: The demo and the tests on a Mac, with no Docker
    runs-on: macos-15
    timeout-minutes: 60
    env:
      KITHGRAPH_TEST_NEO4J: local
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: make demo
      - run: .venv/bin/kithgraph down
      - run: make test-all

  stack:
    name: The Compose stack
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      COMPOSE_FILE: docker/compose.yaml
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Make passwords and a config
        run: |
          for name in KITHGRAPH_NEO4J_PASSWORD KITHGRAPH_PREFECT_PASSWORD; do
            password=$(openssl rand -hex 16)
            echo "::add-mask::$password"
            echo "$name=$password" >> "$GITHUB_ENV"
          done
          echo '[targets.salary]' > kithgraph.toml
      - run: docker compose build
      - run: docker compose up --wait neo4j prefect
      - name: Load the sample company
        run: |
          docker compose run --rm --no-TTY --entrypoint python kithgraph - <<'PYTHON'
          from kithgraph.sample import company
          from kithgraph_core.connection import find_connection
          from kithgraph_cypher.database import Database
          from kithgraph_cypher.write.load import load

          with Database(find_connection()) as db:
              load(db, company(size=500, label="Person"))
          PYTHON
      - run: docker compose run --rm kithgraph run
      - run: docker compose up --wait
      - if: failure()
        run: docker compose logs
      - if: always()
        run: docker compose down --volumes
