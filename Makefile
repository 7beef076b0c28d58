PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: install demo test lint data

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml setup.py constraints.txt Makefile
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(PIP) torch
	$(PIP) --editable ".[dev]"
	$(PIP) --no-deps openprompt==1.0.1
	touch $@

demo: install
	$(BIN)/cadcon-train quickstart -s runs/quickstart --recover
	$(BIN)/cadcon harden catalogue:quickstart/originals --target catalogue:quickstart/target -s runs/hardened

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m benchmarks.check

test: lint
	$(BIN)/pytest --numprocesses 2

# The public data sets and NLTK's data, without which some tests skip.
data: install
	for set in imdb_mixtral imdb_human snli_human sexism_chatgpt sexist_workplace sst2 yelp finefood tweet \
	    semeval2020_task5 tweeteval_hate tweeteval_emotion tweeteval_offensive tweeteval_irony hatecheck cebab \
	    planted_word planted_category planted_tone disasters shop_intents software_sentiment youtube_spam stance \
	    amazon_reviews politeness banking77 hint3 goemotions turkish_intents assistant_intents arabic_reviews \
	    finance_sentiment german_offence; do $(BIN)/cadcon data $$set || exit; done
	$(BIN)/python -m nltk.downloader averaged_perceptron_tagger_eng punkt_tab stopwords wordnet
