"""The context engine's speed, the token count's margin, and redaction's speed.

python benchmarks/context.py [FOLDER_OF_LOGS]
"""

import gzip
import io
import random
import statistics
import sys
import sysconfig
import time
from pathlib import Path

from rs_bpe.bpe import openai

from regreen.context import Item, Plan, build, count_tokens
from regreen.redact import Redactor

WORDS = "order charge refund parcel invoice customer late twice card policy limit team sent"


def seconds(work, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def assembly(count, repeats):
    pick, words = random.Random(0), WORDS.split()
    sources = ["history", "knowledge", "tool", "memory", "state"]
    items = [
        Item(
            f"i{n}", f"{' '.join(pick.choices(words, k=20))} {n}", pick.choice(sources), "document"
        )
        for n in range(count)
    ]
    plan = Plan("Settle the bill.", "Refund the duplicate charge?", 32_000)
    return seconds(lambda: build(plan, items), repeats)


def margin(name, texts):
    o200k = openai.o200k_base()
    ratios = [count_tokens(text) / o200k.count(text) for text in texts if text]
    share = sum(ratio >= 1 for ratio in ratios) / len(ratios)
    median = statistics.median(ratios)
    print(f"{len(ratios)} {name}: not under o200k on {share:.1%}, median {median:.2f}x")


def main():
    small, large = assembly(10_000, repeats=3), assembly(100_000, repeats=3)
    print(f"10,000 items: {small:.2f} s CPU; 100,000: {large:.2f} s ({large / small:.1f}x)")
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    margin("source files", [path.read_text(errors="replace")[:20_000] for path in sources])
    if sys.argv[1:]:
        paths = sorted(path for path in Path(sys.argv[1]).iterdir() if path.is_file())
        logs = [
            gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in paths
        ]
        margin("log tails", [log[-20_000:].decode(errors="replace") for log in logs])
        data = b"\n".join(logs)
        spent = seconds(lambda: sum(map(len, Redactor().redact_stream(io.BytesIO(data)))), 2)
        print(f"redaction: {len(data) / 1e6:.0f} MB at {len(data) / 1e6 / spent:.0f} MB/s")


if __name__ == "__main__":
    main()
