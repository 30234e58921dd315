import sysconfig
from pathlib import Path

from rs_bpe.bpe import openai

from regreen.context import count_tokens


def test_the_count_is_seldom_under_o200k_and_not_far_over():
    o200k = openai.o200k_base()
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    texts = [path.read_text(errors="replace")[:6000] for path in paths]
    ratios = sorted(count_tokens(text) / o200k.count(text) for text in texts if text)
    assert ratios[len(ratios) // 20] >= 1
    assert ratios[len(ratios) // 2] < 1.4
