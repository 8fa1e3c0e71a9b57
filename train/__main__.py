"""`python -m train COMMAND`: each command is a module with a `main(argv)`."""

import argparse
import importlib
import sys

from pfe_demo.errors import PfeError

COMMANDS = {
    "stage-one": "train.commands.stage_one",
    "held-out": "train.commands.held_out",
    "ranker": "train.commands.ranker",
    "corpus": "train.commands.corpus",
    "lexicon": "train.commands.lexicon",
    "generator": "train.commands.generator",
    "draft": "train.commands.draft",
    "baseline": "train.commands.baseline",
    "evaluate": "train.commands.experiment",
    "pairs": "train.commands.combined",
    "articles": "train.commands.articles",
    "readings": "train.commands.readings",
    "outfits": "train.commands.outfits",
    "hss": "train.commands.hss",
    "photo-labels": "train.commands.photo_labels",
    "photo-biases": "train.commands.photo_biases",
    "cases": "train.commands.cases",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m train")
    parser.add_argument("command", choices=COMMANDS)
    command = parser.parse_args(sys.argv[1:2]).command
    try:
        importlib.import_module(COMMANDS[command]).main(sys.argv[2:])
    except PfeError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
