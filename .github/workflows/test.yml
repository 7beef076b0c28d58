name: test

on:
  push:
    branches: [main]
  pull_request:

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      CADCON_DATA_DIR: /home/runner/.cache/cadcon/data
      CADCON_REQUIRE_DATA: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/cadcon/data
            ~/.cache/huggingface
          key: data-${{ hashFiles('cadcon_plugin/data/catalogue/pinned.json', 'constraints.txt') }}
      - run: make data
      - run: make test
