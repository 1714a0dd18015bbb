"""llama.cpp's server, as a peer for the local model. conda-forge has it, as `llama.cpp`."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import gguf
import torch

from ipd_llm_policies._models.weights import load_pretrained

_START_SECONDS = 120
_SLOT_TOKENS = 1024


@contextmanager
def llama_server(model: str, slots: int, folder: Path) -> Iterator[str]:
    """Serve a SmolLM2 model to this many matches at once, and give the server's URL."""
    weights = folder / "model.gguf"
    _convert(model, weights)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = {
        "--model": weights,
        "--host": "127.0.0.1",
        "--port": port,
        "--threads": os.environ.get("OMP_NUM_THREADS", os.cpu_count()),
        "--parallel": slots,
        "--ctx-size": slots * _SLOT_TOKENS,
    }
    command = ["llama-server", *(str(word) for option in options.items() for word in option)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            _wait_for(server, f"http://127.0.0.1:{port}/health")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _wait_for(server: "subprocess.Popen[bytes]", url: str) -> None:
    deadline, direct = time.monotonic() + _START_SECONDS, urllib.request.ProxyHandler({})
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), urllib.request.build_opener(direct).open(url, timeout=5):
            return
        time.sleep(0.2)
    raise RuntimeError("llama-server did not start")


def _convert(source: str, path: Path) -> None:
    """The weights stay in bfloat16, in which they are published."""
    model, tokenizer = load_pretrained(source, "cpu")
    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])

    ids, special = range(config.vocab_size), tokenizer.added_tokens_decoder
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(ids)))
    writer.add_token_types([gguf.TokenType.CONTROL if n in special else gguf.TokenType.NORMAL for n in ids])
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        weight, new_name = parameter.detach(), names.get_name(name, try_suffixes=[".weight"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # transformers turns the two halves of a head against each other, and llama.cpp neighbours.
            halves = weight.view(-1, 2, config.head_dim // 2, config.hidden_size)
            weight = halves.transpose(1, 2).reshape(weight.shape)
        if weight.dim() == 1:
            writer.add_tensor(new_name, weight.numpy())
        else:
            raw = weight.bfloat16().view(torch.uint8).numpy()
            writer.add_tensor(new_name, raw, raw_dtype=gguf.GGMLQuantizationType.BF16)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
