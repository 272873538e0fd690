"""Request -> reply: the endpoint, cassettes, prices and caps. The only code that knows openai, vcrpy or dollars."""

import json
import os
from typing import NamedTuple

from icl_bench.core import Role

OPENAI_URL = "https://api.openai.com/v1"
SHORTEST_SECRET = 8  # shorter keys are placeholders such as "EMPTY", and ordinary words in a reply


class RoleSettings(NamedTuple):
    """The names under which a user sets up the model, the judge or the embedding model."""

    model_flag: str
    url_flag: str
    key_variable: str

    @property
    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()


SETTINGS: dict[Role, RoleSettings] = {
    "model": RoleSettings("--icl-model", "--icl-base-url", "OPENAI_API_KEY"),
    "judge": RoleSettings("--icl-judge-model", "--icl-judge-url", "ICL_JUDGE_API_KEY"),
    "teacher": RoleSettings("--icl-teacher", "--icl-base-url", "OPENAI_API_KEY"),
    "embedding": RoleSettings("--icl-embedding-model", "--icl-embedding-url", "ICL_EMBEDDING_API_KEY"),
}


def variable_of_key_in(stored: object) -> str | None:
    """The environment variable whose key would be written to disk with this value, if any."""
    leaking = (one for one in SETTINGS.values() if len(one.key) >= SHORTEST_SECRET and one.key in json.dumps(stored))
    return next((one.key_variable for one in leaking), None)
