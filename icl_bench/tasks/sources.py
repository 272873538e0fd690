"""The published files: where each is pinned, and how it reaches this machine."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from icl_bench.core import BenchError

HOST = "https://raw.githubusercontent.com"


class UnavailableError(BenchError):
    """A published file is not on this machine."""


@dataclass(frozen=True)
class Source:
    """One file at one commit. Its path is the same on the host, in a mirror and in the cache."""

    repository: str
    commit: str
    file: str
    sha256: str

    @property
    def path(self) -> str:
        return f"{self.repository}/{self.commit}/{self.file}"

    def read(self, dataset: str, *, download: bool) -> str:
        mirror = os.environ.get("ICL_BENCH_MIRROR")
        local = Path(mirror or user_cache_path("icl-bench")).expanduser() / self.path
        if not local.is_file():
            if mirror:
                raise UnavailableError(
                    f"{dataset} is not in the mirror: {local} is missing. "
                    f"Add it, or unset ICL_BENCH_MIRROR and run `icl-bench fetch {dataset}`."
                )
            if not download:
                raise UnavailableError(f"{dataset} is not downloaded. Run `icl-bench fetch {dataset}`.")
            self._download(dataset, local)
        content = local.read_bytes()
        if hashlib.sha256(content).hexdigest() != self.sha256:
            fix = "Replace it with" if mirror else f"Delete it and run `icl-bench fetch {dataset}` to get"
            raise BenchError(f"{local} has the wrong checksum. {fix} {HOST}/{self.path}")
        return content.decode()

    def _download(self, dataset: str, local: Path) -> None:
        import pooch

        url = f"{HOST}/{self.path}"
        pooch.get_logger().setLevel("WARNING")
        try:
            pooch.retrieve(url, f"sha256:{self.sha256}", fname=local.name, path=local.parent)
        except OSError as error:
            raise UnavailableError(
                f"Could not download {dataset} from {url} ({type(error).__name__}). "
                "Check the connection, or set ICL_BENCH_MIRROR to a folder that holds the files."
            ) from error
        except ValueError as error:
            raise BenchError(f"{url} has the wrong checksum, so it was not kept. Try again.") from error


GSM8K = Source(
    "openai/grade-school-math",
    "3101c7d5072418e28b9008a6636bde82a006892c",
    "grade_school_math/data/test.jsonl",
    "3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
)
MULTIARITH = Source(
    "CogComp/arithmetic",
    "e48c32ca8f5c593f5e9d06dc18e82a2c021d6f29",
    "data/commoncore/questions.json",
    "09ee29901db883eff40013036cbd3d552291f532876e0444680dc0058141bb57",
)
ADDSUB = Source(
    "AGI-Edgerunners/LLM-Adapters",
    "816657208af4db747803f87ba40a4c71383fed7a",
    "dataset/AddSub/AddSub.json",
    "21930fa90385c72b5a15f4b9a4dda27276b889ae9ff44285505cdd9fa0a20df8",
)
SVAMP = Source(
    "arkilpatel/SVAMP",
    "689d7ccac74b9983a2ac7cc3b264f441b99e7c53",
    "SVAMP.json",
    "5be77703a6d891ae476d7c082787ad361392aa02453b132516cdd5f4e7934e3e",
)
AQUA = Source(
    "google-deepmind/AQuA",
    "26b64ed1f22208c6742f47df547dfd65088ec30d",
    "test.json",
    "de41581881ef95c5588c44ddc701c77fd480839241dd422a0d181262af24520c",
)
SINGLEEQ = Source(
    "AGI-Edgerunners/LLM-Adapters",
    "816657208af4db747803f87ba40a4c71383fed7a",
    "dataset/SingleEq/SingleEq.json",
    "82ec4bc7363d843c23a39df9e5da65095ae7803052e0afff8eb8943cfc88d3b9",
)
SINGLEOP = Source(
    "CogComp/arithmetic",
    "e48c32ca8f5c593f5e9d06dc18e82a2c021d6f29",
    "data/illinois/questions.json",
    "8f162a2bc315b16dea10ad711337f04743e2df7139bbf0d2417a69468b742fa7",
)
CSQA = Source(
    "kojima-takeshi188/zero_shot_cot",
    "5ef330fcdeec0cd26aee27943504f91f8ec1c33c",
    "dataset/CommonsenseQA/dev_rand_split.jsonl",
    "3210497fdaae614ac085d9eb873dd7f4d49b6f965a93adadc803e1229fd8a02a",
)
COIN_FLIP = Source(
    "kojima-takeshi188/zero_shot_cot",
    "5ef330fcdeec0cd26aee27943504f91f8ec1c33c",
    "dataset/coin_flip/coin_flip.json",
    "68cf201737a1463ef6bed5419622805a8934d92bff6a28a9dfbf83be3135ba5a",
)
ARITHMETIC_DEMOS = Source(
    "amazon-science/auto-cot",
    "ec9caa32a69cfd7203c33df76d31cb48e726d6a7",
    "demos/multiarith_manual",
    "eb1d0c39bf6b1409b45865f7722395ebb24923c5496f82bcee37216a15f4c565",
)
AQUA_DEMOS = Source(
    "Xalp/ECHO",
    "5de37648cd8ea0f9cc87b3565a3c33a468dcdf96",
    "demos/aqua_manual",
    "0ea7349e76889a8242116b2c720dfe17f77e20ca4bf9bd99da91d16102ecb632",
)
CSQA_DEMOS = Source(
    "Xalp/ECHO",
    "5de37648cd8ea0f9cc87b3565a3c33a468dcdf96",
    "demos/commonsensqa_manual",
    "38beae1a06618fc53d2fc551727f1f04169a659231f405eefdf439909d07cf50",
)
COIN_FLIP_DEMOS = Source(
    "Xalp/ECHO",
    "5de37648cd8ea0f9cc87b3565a3c33a468dcdf96",
    "demos/coin_flip_manual",
    "c3176eba6f23fcac04c998878292ee6e0f8ea915734916fa089352e25f0a1e40",
)
TREC_TEST = Source(
    "yaolu/Ordered-Prompt",
    "975d1e2f70ecac895a7ae236ae1962ec748d51b2",
    "data/trec/test.jsonl",
    "1dcdbf856b9f0e561c6c75cac4587968f996ea0f83f82d00a0d893639bec389d",
)
TREC_TRAIN = Source(
    "yaolu/Ordered-Prompt",
    "975d1e2f70ecac895a7ae236ae1962ec748d51b2",
    "data/trec/train.jsonl",
    "a0aeddb43e902809a167a198b0731fe83eedb2f8177dccd7fa9113e083e7bd54",
)
BANKING77_TEST = Source(
    "PolyAI-LDN/task-specific-datasets",
    "57ec275d8078af65b7731c2a98be812d844a6d6b",
    "banking_data/test.csv",
    "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d",
)
BANKING77_TRAIN = Source(
    "PolyAI-LDN/task-specific-datasets",
    "57ec275d8078af65b7731c2a98be812d844a6d6b",
    "banking_data/train.csv",
    "b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b",
)
SNIPS_TEST = Source(
    "sonos/nlu-benchmark",
    "b86ac7f1577868c42158d0dec77db50956046696",
    "2017-06-custom-intent-engines/BookRestaurant/validate_BookRestaurant.json",
    "4f7258ccc768b777b2eb8916532db9aa50dbd058ddf1ffb0dc59218963e7442a",
)
SNIPS_TRAIN = Source(
    "sonos/nlu-benchmark",
    "b86ac7f1577868c42158d0dec77db50956046696",
    "2017-06-custom-intent-engines/BookRestaurant/train_BookRestaurant_full.json",
    "7677e82cd6e9a8191f0a4502568c786278c984900b4796d3628e46f1abf73ef4",
)
MATH500 = Source(
    "hkust-nlp/simpleRL-reason",
    "cf1c7858bfc145a27aa733e75d930d34f0d318a6",
    "examples/simplelr_math_eval/data/math500/test.jsonl",
    "35dc41080a3680858b27fa7e0533d2d547825316fc5dafe5d316f4ccc5a06132",
)
# Each task of BIG-Bench Hard, with the checksums of its queries and of its demos.
_BBH_CHECKSUMS = {
    "date_understanding": (
        "0148d4ac5fca05b2f82373e5fef7208e15363b9c6079493034d77b3dab496bf5",
        "a0a13c392f689a1828f5f6ffb9dee3d44483794490da5d92f0e2a723787b1cfb",
    ),
    "logical_deduction_seven_objects": (
        "2896c7e3482eea318dd37bcc370d24ec3cc91e8374c1784287b5dbd38a529e33",
        "4ed65246c0c1c4b0b4053d784181892b842bce19cf4358c976f34b1a434ef034",
    ),
    "multistep_arithmetic_two": (
        "c9d5a6433c9b78256422a15c78463949c8bec8d85607aa28b52d7234ad4a8595",
        "a546e0b7cde09037bc144ae5c32c9cf78dafdfac929ae76e2051b2dd8f3671ce",
    ),
    "causal_judgement": (
        "6e8bca44dd402008ed41c07a3d0a1d5e7b03db7001a7e002fcdf4c60985ea081",
        "14377e36cccb084b7d0fe73988d08696f7675d712b02d3ae1f5f7f12c77028ea",
    ),
    "word_sorting": (
        "2a6132d2c99f00d0d2eb1113ac6b4a918bd969d863c48749210d969713db8d43",
        "a2cdbcfe23abaa97b9787f7c03dbf49b1cfd0ff9e63197b7884bb5cd5a096ca6",
    ),
}


def big_bench_hard(task: str) -> tuple[Source, Source]:
    """The task's queries and its demos."""
    repository, commit = "suzgunmirac/BIG-Bench-Hard", "9ee07bd481feebf959a6b59d61ea57bdcf30964d"
    queries_checksum, demos_checksum = _BBH_CHECKSUMS[task]
    return (
        Source(repository, commit, f"bbh/{task}.json", queries_checksum),
        Source(repository, commit, f"cot-prompts/{task}.txt", demos_checksum),
    )
