"""SmolLM2-135M-Instruct (Hugging Face, Apache-2.0), downloaded and rewritten as GGUF."""

import json
from pathlib import Path

import gguf
import numpy
from huggingface_hub import snapshot_download

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def write_gguf(target):
    source = Path(snapshot_download(NAME, allow_patterns=["*.json", "model.safetensors"]))
    config = json.loads((source / "config.json").read_text())
    writer = gguf.GGUFWriter(target, "llama")
    _describe_shape(writer, config)
    _describe_tokenizer(writer, source)
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in _tensors(source / "model.safetensors"):
        if count := heads.get(name.split(".")[-2]):
            weights = weights[_interleaved_rows(len(weights), count)]
        stored = weights if weights.ndim == 1 else weights.astype(numpy.float16)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return target


def _describe_shape(writer, config):
    for add, key in {
        writer.add_block_count: "num_hidden_layers",
        writer.add_context_length: "max_position_embeddings",
        writer.add_embedding_length: "hidden_size",
        writer.add_feed_forward_length: "intermediate_size",
        writer.add_head_count: "num_attention_heads",
        writer.add_head_count_kv: "num_key_value_heads",
        writer.add_layer_norm_rms_eps: "rms_norm_eps",
        writer.add_rope_freq_base: "rope_theta",
    }.items():
        add(config[key])


def _describe_tokenizer(writer, source):
    tokenizer = json.loads((source / "tokenizer.json").read_text())
    tokens = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens[number] for number in range(len(tokens))])
    writer.add_token_types(kinds)
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer, quiet=True)


def _tensors(path):
    """A safetensors file is a length, a JSON table and raw numbers; bfloat16 is half a float32."""
    with path.open("rb") as file:
        table = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        halves = numpy.fromfile(file, dtype="<u2")
    table.pop("__metadata__", None)
    for name, entry in table.items():
        start, end = (offset // 2 for offset in entry["data_offsets"])
        yield name, (halves[start:end].astype("<u4") << 16).view("<f4").reshape(entry["shape"])


def _interleaved_rows(rows, heads):
    """llama.cpp wants the two halves of each head's rotary pairs side by side."""
    size = rows // heads
    pairs = [(row, row + size // 2) for row in range(size // 2)]
    return [head * size + row for head in range(heads) for pair in pairs for row in pair]
