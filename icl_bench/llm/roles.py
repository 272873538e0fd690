"""The names under which a user sets up the model, the judge and the embedding model."""

from typing import NamedTuple

from icl_bench.core import Role

OPENAI_URL = "https://api.openai.com/v1"


class RoleSettings(NamedTuple):
    model_flag: str
    url_flag: str
    key_variable: str


SETTINGS: dict[Role, RoleSettings] = {
    "model": RoleSettings("--icl-model", "--icl-base-url", "OPENAI_API_KEY"),
    "judge": RoleSettings("--icl-judge-model", "--icl-judge-url", "ICL_JUDGE_API_KEY"),
    "embedding": RoleSettings("--icl-embedding-model", "--icl-embedding-url", "ICL_EMBEDDING_API_KEY"),
}
