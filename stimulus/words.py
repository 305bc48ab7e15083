"""What the listener reads. Each language is one TOML file."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

KNOWLEDGE_EVERY = 6
"""One quiz question in so many is general knowledge, so that none comes twice in 21 blocks."""


@cache
def load_words(language: str) -> dict[str, Any]:
    path = Path(__file__).parent / "languages" / f"{language}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


def quiz_question(language: str, seed: int, index: int) -> tuple[str, list[str], str]:
    """A session's question of this number, its four options in shuffled order, and the right one."""
    rng = np.random.default_rng([seed, index])
    if index % KNOWLEDGE_EVERY == 0:
        questions = load_words(language)["quiz"]
        order = np.random.default_rng(seed).permutation(len(questions))
        text, *options = questions[order[index // KNOWLEDGE_EVERY % len(questions)]]
    else:
        text, options = _arithmetic(rng)
    return text, rng.permutation(options).tolist(), options[0]


def _arithmetic(rng: np.random.Generator) -> tuple[str, list[str]]:
    """The right option comes first. It is as likely to be the smallest or the largest as any other."""
    large, small, factor = rng.integers(30, 80), rng.integers(4, 20), rng.integers(3, 10)
    problems = [
        (f"{large} + {small}", large + small),
        (f"{large} − {small}", large - small),
        (f"{small} × {factor}", small * factor),
    ]
    problem, result = problems[rng.integers(len(problems))]
    offsets = rng.choice(9, 4, replace=False)
    return f"{problem} = ?", [str(result + offset - offsets[0]) for offset in offsets]
