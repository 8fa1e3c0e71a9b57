"""Fingerprints, which decide whether two texts came from the same system and their ratings may be pooled.

A fingerprint hashes data files, weights and explicit version constants, never source files. Increase a version
constant with any code change that alters a text; `tests/test_golden.py` fails if a text changes without one.
"""

import hashlib

PIPELINE_VERSION = 5  # the parser, Stage I and the planner, which every generator depends on
DECODING_VERSION = 3  # the language models' prompts, constraints and search
HSS_VERSION = 2  # HSS's decoding and grounding
NOTES_VERSION = 3  # the ranking and rendering of styling notes and tips


def compute_fingerprint(*parts: object) -> str:
    """Return 12 hex digits of the SHA-256 of `parts`; a part that is not `bytes` is hashed by its `repr`."""
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part if isinstance(part, bytes) else repr(part).encode())
    return hasher.hexdigest()[:12]
